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

// Mixes one value per loop round into a running total that depends on how many rounds ran.
#define TALLY(total, value) total = total * 0x2C9277B5u + (value)

// Every kernel ends here. Each item's value goes into its group's slot of the ledger, on top of
// what earlier launches left, so the host misses any item or launch that did not run.
#define RECORD(slot, value)                                \
    local uint parts[GROUP];                               \
    uint group_total = (value);                            \
    if (GROUP > 1) {                                       \
        parts[get_local_id(0)] = group_total;              \
        barrier(CLK_LOCAL_MEM_FENCE);                      \
    }                                                      \
    if (get_local_id(0) == 0) {                            \
        for (uint part = 1; part < GROUP; part++)          \
            group_total += parts[part];                    \
        ledger[slot] += group_total;                       \
    }
