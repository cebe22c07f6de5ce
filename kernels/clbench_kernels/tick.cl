// The least a kernel can do and still prove that it ran.
KERNEL NAME(global uint *ledger)
{
    RECORD(0, 1)
}
