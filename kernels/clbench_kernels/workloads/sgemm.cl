// C = A * B with A transposed. An item keeps 8 rows by one vector of C in registers.
#define VECTORS (SIDE / WORDS)
#define EACH_ROW(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7)
#define DECLARE(row) F sum##row = 0.0f;
#define ADD(row) sum##row += from_a.s##row * from_b;
#define STORE(row) c[row * VECTORS] = sum##row; bits += BITS(sum##row);

KERNEL NAME(global uint *ledger, uint first_slot, global const float *restrict both,
            global F *restrict c)
{
    const uint item = BAND * GROUP + get_local_id(0), rows = item / VECTORS, column = item % VECTORS;
    both += FRAME * 2 * SIDE * SIDE;
    global const float8 *a = (global const float8 *)both + rows;
    global const F *b = (global const F *)(both + SIDE * SIDE) + column;
    c += (FRAME * SIDE + 8 * rows) * VECTORS + column;
    EACH_ROW(DECLARE)
#pragma unroll 4
    for (int k = 0; k < SIDE; k++) {
        const float8 from_a = a[k * (SIDE / 8)];
        const F from_b = b[k * VECTORS];
        EACH_ROW(ADD)
    }
    V bits = 0;
    EACH_ROW(STORE)
    RECORD(first_slot + get_group_id(0), FOLD(bits))
}
