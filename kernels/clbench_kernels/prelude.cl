// The start of every program. Kernels are OpenCL C 1.1 unless their variant says otherwise.

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

#define FOLD1(v) (v)
#define FOLD2(v) ((v).lo + (v).hi)
#define FOLD4(v) FOLD2((v).lo + (v).hi)
#define FOLD8(v) FOLD4((v).lo + (v).hi)
#define FOLD16(v) FOLD8((v).lo + (v).hi)

// Word i of every test buffer, before its salt. No two are equal, so nothing can compress them,
// yet any sum of them is a polynomial that the host works out without touching the data.
#define WORD(i) ((i) * ((i) * 0x9E3779B2u + 0x85EBCA6Bu))

// A workload's group takes a band of ROWS rows in one frame of a batch; GROUPS bands are a frame.
#define FRAME ((uint)get_group_id(0) / GROUPS)
#define BAND ((uint)get_group_id(0) % GROUPS)
#define EACH_ITEM(i, count) for (int i = get_local_id(0); i < (count); i += GROUP)
#define EACH_PIXEL(x, y) for (int y = BAND * ROWS; y < (int)(BAND + 1) * ROWS; y++) EACH_ITEM(x, SIDE)

// No two groups share a slot. The atomic is for speed: a group need not wait for the old value.
// Mesa's Clover, which offers OpenCL 1.1, crashes on it.
#if defined(cl_khr_global_int32_base_atomics) && __OPENCL_VERSION__ >= 120
#define ADD_TO(slot, value) if (GROUP > 1) atomic_add(slot, value); else *(slot) += (value)
#else
#define ADD_TO(slot, value) *(slot) += (value)
#endif

// Every kernel ends here. Each item's value goes into its group's slot of the ledger, on top of
// what earlier launches left, so the host misses any item or launch that did not run.
#define ADDERS (GROUP < 32 ? GROUP : 32)
#define RECORD(slot, value)                                           \
    local uint parts[GROUP] __attribute__((aligned(16)));             \
    const uint own = get_local_id(0);                                 \
    uint recorded = (value);                                          \
    if (GROUP > 1) {                                                  \
        parts[own] = recorded;                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                 \
        if (own < ADDERS) {                                           \
            for (uint part = 1; part < GROUP / ADDERS; part++)        \
                recorded += parts[own + part * ADDERS];               \
            parts[own] = recorded;                                    \
        }                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                 \
    }                                                                 \
    if (own == 0) {                                                   \
        for (uint part = 1; part < ADDERS; part++)                    \
            recorded += parts[part];                                  \
        ADD_TO(ledger + (slot), recorded);                            \
    }
