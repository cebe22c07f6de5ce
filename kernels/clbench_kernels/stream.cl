// Passes over buffers larger than the caches. Each group takes one chunk of GROUP * STEPS vectors,
// starting over at the end. Its ledger slot gets the sum of every value it read or stored.
#ifdef STRIDED
// Each item owns a run of UNROLL adjacent words, and then another.
#define INDEX(k) (start + base * GROUP + item * UNROLL + (k))
#else
#define INDEX(k) (start + item + ((k) % STREAMS * (STEPS / STREAMS) + (base + (k)) / STREAMS) * GROUP)
#endif

#ifdef STORE
// The salt is new with each launch, so what an earlier one stored cannot pass for it.
#define VISIT(k) { const uint i = INDEX(k); const V v = (VALUE) + salt; STORE; sum += v; }
#else
#define VISIT(k) { const uint i = INDEX(k); sum += (VALUE); }
#endif

#ifdef PIXEL
#define INPUTS read_only image2d_t a
#define OUTPUT
#elif defined(STORE_PIXEL)
#define INPUTS write_only image2d_t c
#define OUTPUT
#else
#define INPUTS global const V *restrict a, global const V *restrict b
#define OUTPUT , global V *restrict c
#endif

KERNEL NAME(global uint *ledger, INPUTS OUTPUT, uint chunk_mask, uint first, uint salt)
{
#ifdef PIXEL
    const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#endif
    const uint item = get_local_id(0), chunk = first + get_group_id(0);
    const uint start = (chunk & chunk_mask) * (GROUP * STEPS);
    V sum = 0;
#if GROUP > 1
#pragma unroll 1
#endif
    for (uint base = 0; base < STEPS; base += UNROLL) {
        EACH_UNROLLED(VISIT)
    }
    RECORD(chunk, FOLD(sum))
}
