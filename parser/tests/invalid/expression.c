int good(void) { return 1; }
int bad(void)
{
    int x = 1;
    x = x +* ;
    return x;
}
