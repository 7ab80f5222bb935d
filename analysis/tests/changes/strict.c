double f(double *a, double x, int n) {
...
}
=== a constant in the argument of a macro: changed
#define AT(i, j, ld) ((i) + (j) * (ld))
-const int ld = 2;
+const int ld = 3;
return a[AT(1, 1, ld)];
=== a macro that is written out: equivalent
#define SQUARE(v) ((v) * (v))
-return SQUARE(x);
+return x * x;
=== braces around a macro of one statement: equivalent
#define CLEAR(v) v[0] = 0
-if (n) CLEAR(a);
+if (n) { CLEAR(a); }
return x;
=== braces around a macro that builds define differently: changed
#ifdef BOTH
#define CLEAR(v) v[0] = 0; v[1] = 0
#else
#define CLEAR(v) v[0] = 0
#endif
-if (n) CLEAR(a);
+if (n) { CLEAR(a); }
return x;
=== a minimum that compares unsigned: changed
-return n < 2 ? n : 2;
+return n < 2u ? n : 2;
=== a pointer out of its guard: changed, because may have no data
double t;
-if (a) x = *a;
+t = *a;
+if (a) x = t;
return x;
