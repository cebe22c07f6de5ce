// Three stages: count each band's levels, turn the counts into a table, and look every pixel up.
KERNEL NAME(global uint *ledger, uint first_slot, global const uchar *restrict image,
            global uint *restrict counts, global uchar *restrict table,
            global uchar *restrict equalised)
{
    image += FRAME * SIDE * SIDE;
    counts += FRAME * BANDS * 256;
    table += FRAME * 256;
    equalised += FRAME * SIDE * SIDE;
    local uint bins[256];
    uint sum = 0;
#if defined(COUNT)
    EACH_ITEM(level, 256) bins[level] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_PIXEL(x, y) {
        if (GROUP > 1)
            atomic_inc(bins + image[y * SIDE + x]);
        else
            bins[image[y * SIDE + x]]++;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(level, 256) sum += counts[BAND * 256 + level] = bins[level];
#elif defined(TABLE)
    EACH_ITEM(level, 256) {
        uint count = 0;
        for (int band = 0; band < BANDS; band++)
            count += counts[band * 256 + level];
        bins[level] = count;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        for (int level = 1; level < 256; level++)
            bins[level] += bins[level - 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(level, 256) sum += table[level] = bins[level] * 255 / (SIDE * SIDE);
#else
    EACH_PIXEL(x, y) sum += equalised[y * SIDE + x] = table[image[y * SIDE + x]];
#endif
    RECORD(first_slot + get_group_id(0), sum)
}
