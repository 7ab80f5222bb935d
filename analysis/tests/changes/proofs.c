=== an interchange of restricted arrays: equivalent, stride introduced a
void f(int n, double a[restrict n][n], double b[restrict n][n]) {
-  for (int i = 0; i < n; i++)
  for (int j = 0; j < n; j++)
+  for (int i = 0; i < n; i++)
    a[i][j] = 2*b[i][j];
}
=== pointers that may overlap are swept backwards: changed, because may overlap
void f(int n, double *a, double *b) {
-  for (int i = 0; i < n; i++)
+  for (int i = n - 1; i >= 0; i--)
    a[i] = b[i];
}
=== a local is renamed: equivalent
double f(double x) {
-  double t = x*x;
-  return t + t;
+  double square = x*x;
+  return square + square;
}
=== a local type changes: changed
double f(double x) {
-  typedef double number;
+  typedef int number;
  number t = x;
  return t;
}
=== a local becomes static: changed
int f(void) {
-  int count = 0;
+  static int count = 0;
  return ++count;
}
=== the tests that guard each other change places: changed
int f(int *p) {
-  return p != 0 && *p > 0;
+  return *p > 0 && p != 0;
}
=== unsigned arithmetic wraps: changed
void f(unsigned n, int *out) {
-  if (n - 1 < 5) *out = 1;
+  if (n < 6) *out = 1;
}
=== a narrow temporary wraps: changed
int f(int x) {
-  return x + 1;
+  unsigned char t = x + 1;
+  return t;
}
=== a volatile read is dropped: changed
int f(volatile int *port) {
-  return *port + *port;
+  int t = *port;
+  return t + t;
}
=== a pointer is followed before its test: changed
double f(const double *p) {
-  double x = p ? *p : 0;
+  double t = *p;
+  double x = p ? t : 0;
  return x;
}
=== another condition chooses the type of a local: changed
double f(double x) {
-#ifdef WIDE
+#ifdef LONG
  double t;
#else
  float t;
#endif
  t = x;
  return t;
}
=== a temporary whose type the build chooses: changed
double f(double x) {
+#ifndef WIDE
+  float t;
+#else
+  double t;
+#endif
-  return x;
+  t = x;
+  return t;
}
=== a temporary whose typedef the build chooses: changed
#ifndef WIDE
typedef float real;
#else
typedef double real;
#endif
double f(double x) {
-  return x;
+  real t = x;
+  return t;
}
=== a macro without arguments is a statement: changed
void f(void) {
  START_TIMER;
+  START_TIMER;
}
=== a member is no longer set before its whole is returned: changed
struct pair { double first, second; };
struct pair f(double x) {
  struct pair p;
-  p.first = x;
  p.second = x;
  return p;
}
=== a member is set after its whole is copied: changed
struct pair { double first, second; };
double f(double x) {
  struct pair p, q;
-  p.first = x;
  q = p;
+  p.first = x;
  return q.first;
}
=== a member of a union is set after another is read: changed
union bits { double real; long whole; };
long f(double x) {
  union bits u;
  long n;
-  u.real = x;
  n = u.whole;
+  u.real = x;
  return n;
}
=== an integer that only an array's length reads: changed
void f(int n) {
  int j = 1;
-  j = n;
  double w[j];
  show(sizeof w);
}
=== an integer that only a designated initializer reads: changed
struct pair { int first, second; };
struct pair f(int n) {
  int j = 1;
-  j = n;
  return (struct pair){ .first = j };
}
=== an integer that only a pointer reads: changed
int f(int n) {
  int j = 1, *p = &j;
-  j = n;
  return *p;
}
=== an element that only a pointer reads: changed
int f(int n) {
  int list[2], *p = list;
-  list[0] = n;
  return *p;
}
=== an integer that only assembly reads: changed
void f(int n) {
  int j = 1;
-  j = n;
  __asm__ volatile("out %0" : : "r"(j));
}
=== an integer that a cleanup function reads: changed
void f(int n) {
  __attribute__((cleanup(show))) int j = 1;
-  j = n;
}
=== arithmetic moves across a restored environment: changed
double f(double y, void *saved) {
  double t;
+  t = y / 3;
  feupdateenv(saved);
-  t = y / 3;
  return t;
}
=== a function comes under a directive: directives
+#pragma omp declare target
int f(int n) {
  return n;
}
+#pragma omp end declare target
