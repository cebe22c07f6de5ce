// Three stages: sum down the columns, sum along the rows, and try every window. A window goes
// on to the next stage of features only while half of them find their first box the brighter.
#define AT(u, v) integral[(y + (v)) * SIDE + x + (u)]
#define BOX(u, v) (AT(u + f[4], v + f[5]) - AT(u + f[4], v) - AT(u, v + f[5]) + AT(u, v))

KERNEL NAME(global uint *ledger, uint first_slot, global const uchar *restrict image,
            constant int *features, global int *restrict columns, global int *restrict integral,
            global uchar *restrict passed)
{
    image += FRAME * SIDE * SIDE;
    columns += FRAME * SIDE * SIDE;
    integral += FRAME * SIDE * SIDE;
    passed += FRAME * SIDE * SIDE;
    uint sum = 0;
#if defined(DOWN)
    for (int y = 0; y < SIDE; y++) {
        EACH_ITEM(x, SIDE) {
            const int i = y * SIDE + x;
            sum += columns[i] = image[i] + (y ? columns[i - SIDE] : 0);
        }
    }
#elif defined(ACROSS)
    EACH_ITEM(y, SIDE) {
        int before = 0;
        for (int x = 0; x < SIDE; x += 4) {
            int4 run = vload4(0, columns + y * SIDE + x);
            run.x += before; run.y += run.x; run.z += run.y; run.w += run.z;
            vstore4(run, 0, integral + y * SIDE + x);
            before = run.w;
            sum += FOLD4(as_uint4(run));
        }
    }
#else
    EACH_PIXEL(x, y) {
        int stage = 0;
        while (x < SIDE - WINDOW && y < SIDE - WINDOW && stage < STAGES) {
            int votes = 0;
            for (int feature = 0; feature < FEATURES; feature++) {
                constant int *f = features + (stage * FEATURES + feature) * 6;
                votes += BOX(f[0], f[1]) > BOX(f[2], f[3]);
            }
            if (2 * votes < FEATURES)
                break;
            stage++;
        }
        sum += passed[y * SIDE + x] = stage;
    }
#endif
    RECORD(first_slot + get_group_id(0), sum)
}
