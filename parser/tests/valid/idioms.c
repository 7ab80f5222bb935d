#include <stdio.h>
#define TEXT(e) #e
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#pragma once
#pragma STDC FP_CONTRACT OFF

typedef struct node {
    struct node *next;
#ifdef WIDE
    long value : 40;
#endif
    union { int i; float f; };
} node_t;
enum colour { RED = 1, GREEN, };
static const char *names[] = { [RED] = "red", "gr" "een" };
int (*handler)(int, ...);
_Static_assert(sizeof(int) >= 2, "int");
[[nodiscard]] static inline bool is_empty(const node_t *restrict list);

long span(lo, hi) long lo, hi; { return hi - lo; }

__isl_give isl_set *FN(PW, domain)(__isl_take PW *pw, int unused UNUSED)
{
    node_t *item = ALLOCATE(struct node), first = { .value = 1'000 };
    FOREACH(item, list) {
        if (!item->next) break; else if (item->value < 0) continue;
        else LOG(TEXT(a +  b))
    }
    switch (va_arg(rest, unsigned long)) {
    case RED:
    default:
        goto done;
    }
    do x = - -x, y <<= (int)sizeof y; while (x-- > 0);
#if LEVEL > 1
    x = _Generic(x, int: 1, default: 0);
#else
    x = ({ int t = y; t * t; });
#endif
#pragma omp parallel for reduction(+: sum) private(t) schedule(static, n / 4)
    for (int j = 0; j < n; j++)
#pragma loop unroll 4
        for (i = 0; ; ++i) sum += a[j][i];
#pragma omp target map(to: a[0:n][:m], p->data[:p->n]) if(n > 8 ? 1 : 0)
    {
        _Pragma("omp barrier")
#pragma GCC ivdep
        while (n) n /= 2;
    }
#pragma scop
done:
    return nullptr;
}
