// D += A * B on NVIDIA's matrix units, by inline PTX. Each warp has 16 rows of A; all share B.
// A row of A or a column of B is 8 words, whatever the type.
//
// Every element is 1 or -1 and A changes sign each round, so D is exact in any accumulator and
// swings between STEPS * A * B and zero. Its last value proves the steps; a running total of
// one element proves the rounds.
#define CLEAR(i) d[i] = 0;
#define ADD_UP(i) { const uint v = (int)d[i]; total += v * v + v; }

KERNEL NAME(global uint *ledger, global const uint *a_rows, global const uint *b_columns,
            uint sign_bits, uint first, uint rounds)
{
    const uint item = get_local_id(0), line = item % 32 / 4, word = item % 4;
    uint a[4];
    for (uint j = 0; j < 4; j++)
        a[j] = a_rows[(item / 32 * 16 + line + j % 2 * 8) * 8 + word + j / 2 * 4];
#ifdef WGMMA
    // B lies in local memory as matrices of 8 columns by 4 words: 128 bytes apart along a
    // column, 256 across. The descriptor holds those and the address, each in units of 16.
    local uint b[COLUMNS * 8] __attribute__((aligned(128)));
    for (uint i = item; i < COLUMNS * 8; i += GROUP)
        b[i] = b_columns[(i / 64 * 8 + i / 4 % 8) * 8 + i / 32 % 2 * 4 + i % 4];
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    const ulong descriptor = ((ulong)b & 0x3FFFF) >> 4 | 8ul << 16 | 16ul << 32;
#else
    uint b[COLUMNS / 4];
#define LOAD_B(i) b[i] = b_columns[((i) / 2 * 8 + line) * 8 + word + (i) % 2 * 4];
    EACH_B(LOAD_B)
#endif
    SUM d[COLUMNS / 2];
    EACH_SUM(CLEAR)
    uint total = 0;
#pragma unroll 1
    for (uint round = 0; round < rounds; round++) {
        ROUND
        ADD_UP(0)
        a[0] ^= sign_bits; a[1] ^= sign_bits; a[2] ^= sign_bits; a[3] ^= sign_bits;
    }
    EACH_SUM(ADD_UP)
    RECORD(get_group_id(0), total)
}
