// Independent chains of multiply-adds, MAD(x, y, z) = x * y + z, on operands read at run time.
//
// The host picks whole numbers and factors of 1 or -1, so every step is exact however the device
// rounds, and the state comes round again after a few rounds. The final state proves the steps
// of a round; a running total of one chain proves the number of rounds.
PREAMBLE
#ifdef ENABLE_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef ENABLE_HALF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define SEED(row) seed[(row) * GROUP + item]
#define LOAD(i) x[i] = SEED(i);
#define ADD_UP(i) sum += BITS(x[i]);

#if defined(SCALE)
// Two addends take turns, so that a round's effect depends on how many steps it had.
#define DECLARE T x[CHAINS]; const T a = SPREAD(factor), b = SEED(CHAINS), c = SEED(CHAINS + 1);
#define CHAIN(i) x[i] = MAD(x[i], a, addend);
#define STEP(s) T addend = b; if ((s) % 2) addend = c; EACH_CHAIN(CHAIN)
#elif defined(ACCUMULATE)
// The sum stays in the addend's register, as Arm's and AMD's fastest instructions require.
#define DECLARE T x[2 * CHAINS]; const T a = SPREAD(factor), b = SPREAD(other);
#define INTO_FIRST(i) x[i] = MAD(a, x[CHAINS + i], x[i]);
#define INTO_SECOND(i) x[CHAINS + i] = MAD(b, x[i], x[CHAINS + i]);
#define STEP(s) EACH_CHAIN(INTO_FIRST) EACH_CHAIN(INTO_SECOND)
#elif defined(MIXED)
// An outer product of halves. One side changes sign each round, so no product is used twice.
#define LOAD_G(i) g[i] = NARROW(SEED(CHAINS + i));
#define LOAD_H(s) h[s] = NARROW(SEED(2 * CHAINS + s));
#define DECLARE T x[CHAINS], side; HALF g[CHAINS], h[STEPS]; EACH_CHAIN(LOAD_G) EACH_STEP(LOAD_H)
#define PRODUCT(i) x[i] = MAD(side, WIDEN(g[i]), x[i]);
#define STEP(s) h[s] = -h[s]; side = WIDEN(h[s]); EACH_CHAIN(PRODUCT)
#endif

// For a roofline, each round also reads one tile of a large buffer.
#ifdef LOADS
#define STREAM_ARGS global const STREAM *restrict data, uint tile_mask,
#define READ(k) streamed += tile[(k) * GROUP];
#else
#define STREAM_ARGS
#endif

// The factors are arguments, which a GPU reads without using up its register ports.
KERNEL NAME(global uint *ledger, global const T *seed, FACTOR factor, FACTOR other,
            STREAM_ARGS uint first, uint rounds)
{
    const uint item = get_local_id(0);
    DECLARE
    EACH_REGISTER(LOAD)
    uint total = 0;
#ifdef LOADS
    STREAM streamed = 0;
    first += (uint)get_group_id(0) * rounds;
#endif
#pragma unroll 1
    for (uint round = 0; round < rounds; round++) {
#ifdef LOADS
        global const STREAM *tile = data + ((first + round) & tile_mask) * (LOADS * GROUP) + item;
        EACH_LOAD(READ)
#endif
#pragma unroll
        for (uint s = 0; s < STEPS; s++) {
            STEP(s)
        }
        total += FIRST_WORD(BITS(x[0]));
    }
#ifdef LOADS
    total += STREAM_FOLD(streamed);
#endif
    V sum = 0;
    EACH_REGISTER(ADD_UP)
    RECORD(get_group_id(0), total + FOLD(sum))
}
