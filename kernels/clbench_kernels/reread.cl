// Reads a working set again and again, a tile of GROUP * LOADS vectors each round. Each group
// starts at a tile of its own; which tiles follow is known only at run time.
#define READ(k) sum[(k) % 4] += tile[(k) * GROUP];

KERNEL NAME(global uint *ledger, global const V *restrict data, uint tile_mask, uint first,
            uint rounds)
{
    const uint item = get_local_id(0);
#ifdef LOCAL_TILES
    local V tiles[LOCAL_TILES * LOADS * GROUP];
    for (uint i = item; i < LOCAL_TILES * LOADS * GROUP; i += GROUP)
        tiles[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    local const V *start = tiles + item;
#define SPACE local
#else
    global const V *start = data + item;
#define SPACE global
#endif
    // Four sums, so that a CPU's adds do not wait for each other.
    V sum[4];
    sum[0] = sum[1] = sum[2] = sum[3] = (V)(0);
    first += (uint)get_group_id(0) * rounds;
    for (uint round = 0; round < rounds; round++) {
        SPACE const V *tile = start + ((first + round) & tile_mask) * (LOADS * GROUP);
        EACH_LOAD(READ)
    }
    const V all = sum[0] + sum[1] + sum[2] + sum[3];
    RECORD(get_group_id(0), FOLD(all))
}
