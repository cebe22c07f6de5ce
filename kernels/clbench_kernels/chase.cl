// A chain through every line of a buffer, in an order that no prefetcher follows.
// The first word of each line holds the place of the next line's first word.
#ifdef LINK
KERNEL NAME(global uint *chain, uint line_mask, uint first)
{
    const uint line = first + get_global_id(0);
    chain[line * LINE_WORDS] = ((line * FACTOR + ADDEND) & line_mask) * LINE_WORDS;
}
#else
#define FOLLOW(k) place = chain[place];

// One item. Where it ends proves the reads up to whole laps; the total proves the laps.
KERNEL NAME(global uint *ledger, global const uint *chain, uint first, uint rounds)
{
    uint place = first * LINE_WORDS, total = 1;
    for (uint round = 0; round < rounds; round++) {
        EACH_READ(FOLLOW)
        total = total * FACTOR + ADDEND;
    }
    RECORD(0, total + place)
}
#endif
