// Gradient-corrected interpolation of an RGGB mosaic, in sixteenths.
#define WIDTH (SIDE + 4)
#define AT(dx, dy) (int)raw[(y + 2 + (dy)) * WIDTH + x + 2 + (dx)]

KERNEL NAME(global uint *ledger, uint first_slot, global const ushort *restrict raw,
            global ushort4 *restrict colour)
{
    raw += FRAME * WIDTH * WIDTH;
    colour += FRAME * SIDE * SIDE;
    uint4 sum = 0;
    EACH_PIXEL(x, y) {
        const int centre = AT(0, 0), corners = AT(-1, -1) + AT(1, -1) + AT(-1, 1) + AT(1, 1);
        const int near_x = AT(-1, 0) + AT(1, 0), far_x = AT(-2, 0) + AT(2, 0);
        const int near_y = AT(0, -1) + AT(0, 1), far_y = AT(0, -2) + AT(0, 2);
        const int own = 16 * centre;
        const int green = 8 * centre + 4 * (near_x + near_y) - 2 * (far_x + far_y);
        const int diagonal = 12 * centre + 4 * corners - 3 * (far_x + far_y);
        const int in_row = 10 * centre + 8 * near_x - 2 * (corners + far_x) + far_y;
        const int in_column = 10 * centre + 8 * near_y - 2 * (corners + far_y) + far_x;
        const int4 site = y % 2
            ? (x % 2 ? (int4)(diagonal, green, own, 0) : (int4)(in_column, own, in_row, 0))
            : (x % 2 ? (int4)(in_row, own, in_column, 0) : (int4)(own, green, diagonal, 0));
        const uint4 pixel = as_uint4(clamp(site, (int4)(0), (int4)(16 * RAW_MAX))) >> 4;
        colour[y * SIDE + x] = convert_ushort4(pixel);
        sum += pixel;
    }
    RECORD(first_slot + get_group_id(0), FOLD4(sum))
}
