#define WIDTH (SIDE + 2)
#define AT(dx, dy) (int)image[(y + (dy)) * WIDTH + x + (dx)]

KERNEL NAME(global uint *ledger, uint first_slot, global const uchar *restrict image,
            global uchar *restrict edges)
{
    image += FRAME * WIDTH * WIDTH;
    edges += FRAME * SIDE * SIDE;
    uint sum = 0;
    EACH_PIXEL(x, y) {
        const int across = AT(2, 0) + 2 * AT(2, 1) + AT(2, 2) - AT(0, 0) - 2 * AT(0, 1) - AT(0, 2);
        const int down = AT(0, 2) + 2 * AT(1, 2) + AT(2, 2) - AT(0, 0) - 2 * AT(1, 0) - AT(2, 0);
        const uint edge = min(abs(across) + abs(down), 255u);
        edges[y * SIDE + x] = edge;
        sum += edge;
    }
    RECORD(first_slot + get_group_id(0), sum)
}
