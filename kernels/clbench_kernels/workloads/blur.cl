// Nine binomial taps, a Gaussian with a deviation of 1.4 pixels: across, then down.
#define WIDTH (SIDE + 8)
#define TAPS (AT(0) + AT(8) + 8u * (AT(1) + AT(7)) + 28u * (AT(2) + AT(6)) \
              + 56u * (AT(3) + AT(5)) + 70u * AT(4))

KERNEL NAME(global uint *ledger, uint first_slot, global const uchar4 *restrict image,
            global ushort4 *restrict across, global uchar4 *restrict blurred)
{
    image += FRAME * WIDTH * WIDTH;
    across += FRAME * WIDTH * SIDE;
    blurred += FRAME * SIDE * SIDE;
    uint4 sum = 0;
    EACH_PIXEL(x, y) {
#ifdef ACROSS
#define AT(tap) convert_uint4(image[y * WIDTH + x + (tap)])
        const uint4 pixel = TAPS;
        across[y * SIDE + x] = convert_ushort4(pixel);
#else
#define AT(tap) convert_uint4(across[(y + (tap)) * SIDE + x])
        const uint4 pixel = (TAPS + 32768u) >> 16;
        blurred[y * SIDE + x] = convert_uchar4(pixel);
#endif
        sum += pixel;
    }
    RECORD(first_slot + get_group_id(0), FOLD4(sum))
}
