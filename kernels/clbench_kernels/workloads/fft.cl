// A group transforms N complex points by radix-4 Stockham passes between two local arrays.
#define TIMES(a, b) ((a).x * (b) + (a).y * (float2)(-(b).y, (b).x))

KERNEL NAME(global uint *ledger, uint first_slot, global const float2 *restrict signal,
            global const float2 *restrict twiddles, global float2 *restrict spectrum)
{
    signal += get_group_id(0) * N;
    spectrum += get_group_id(0) * N;
    local float2 points[2 * N];
    EACH_ITEM(i, N) points[i] = signal[i];
    int from = 0;
    for (int done = 1; done < N; done *= 4, from = N - from) {
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM(i, N / 4) {
            const int k = i & (done - 1), turn = k * (N / 4 / done);
            local const float2 *in = points + from + i;
            const float2 a = in[0], b = TIMES(in[N / 4], twiddles[turn]);
            const float2 c = TIMES(in[N / 2], twiddles[2 * turn]);
            const float2 d = TIMES(in[3 * N / 4], twiddles[3 * turn]);
            const float2 odd = (float2)(b.y - d.y, d.x - b.x);
            local float2 *out = points + N - from + 4 * (i - k) + k;
            out[0] = a + c + (b + d);
            out[done] = a - c + odd;
            out[2 * done] = a + c - (b + d);
            out[3 * done] = a - c - odd;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint2 sum = 0;
    EACH_ITEM(i, N) sum += as_uint2(spectrum[i] = points[from + i]);
    RECORD(first_slot + get_group_id(0), FOLD2(sum))
}
