// One time step of gravity between all pairs. An item moves one vector of particles.
#define ROW(row) vectors[(row) * (COUNT / WORDS)]
#define MOVE(axis, place, pull) {                                      \
        const F speed = ROW(3 + axis) + TIME_STEP * pull;              \
        const F there = place + TIME_STEP * speed;                     \
        moved[axis * (COUNT / WORDS)] = there;                         \
        moved[(3 + axis) * (COUNT / WORDS)] = speed;                   \
        sum += BITS(there) + BITS(speed);                              \
    }

KERNEL NAME(global uint *ledger, uint first_slot, global const float *restrict state,
            global F *restrict moved)
{
    const uint item = BAND * GROUP + get_local_id(0);
    state += FRAME * 7 * COUNT;
    moved += FRAME * 6 * (COUNT / WORDS) + item;
    global const F *vectors = (global const F *)state + item;
    const F x = ROW(0), y = ROW(1), z = ROW(2);
    F pull_x = 0.0f, pull_y = 0.0f, pull_z = 0.0f;
    for (int other = 0; other < COUNT; other++) {
        const F dx = state[other] - x, dy = state[COUNT + other] - y;
        const F dz = state[2 * COUNT + other] - z;
        const F nearness = rsqrt(dx * dx + (dy * dy + (dz * dz + SOFTENING)));
        const F pull = state[6 * COUNT + other] * nearness * nearness * nearness;
        pull_x += dx * pull;
        pull_y += dy * pull;
        pull_z += dz * pull;
    }
    V sum = 0;
    MOVE(0, x, pull_x)
    MOVE(1, y, pull_y)
    MOVE(2, z, pull_z)
    RECORD(first_slot + get_group_id(0), FOLD(sum))
}
