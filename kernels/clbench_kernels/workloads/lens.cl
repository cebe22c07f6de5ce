// Each pixel spreads over a disc that grows with its distance from the plane in focus.
// A pixel of the result gathers the discs that cover it.
#define WIDTH (SIDE + 2 * REACH)

KERNEL NAME(global uint *ledger, uint first_slot, global const uchar4 *restrict image,
            global float4 *restrict blurred)
{
    image += FRAME * WIDTH * WIDTH + REACH * WIDTH + REACH;
    blurred += FRAME * SIDE * SIDE;
    uint4 sum = 0;
    EACH_PIXEL(x, y) {
        float4 total = 0.0f;
        for (int dy = -REACH; dy <= REACH; dy++) {
            for (int dx = -REACH; dx <= REACH; dx++) {
                const float4 other = convert_float4(image[(y + dy) * WIDTH + x + dx]);
                const float radius = (other.w - FOCUS) * (1.0f / 32);
                const float cover = radius * radius + (1 - dx * dx - dy * dy);
                total += (float4)(other.xyz, 1.0f) * clamp(cover, 0.0f, 1.0f);
            }
        }
        const float4 pixel = total / total.w;
        blurred[y * SIDE + x] = pixel;
        sum += as_uint4(pixel);
    }
    RECORD(first_slot + get_group_id(0), FOLD4(sum))
}
