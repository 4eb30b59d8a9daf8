// Two launches whose stacks have the same depth.
#include <dlfcn.h>

int main(void) {
  int (*launch)(long, long) = dlsym(dlopen("./libcuda.so.1", RTLD_NOW), "cuGraphLaunch");
  for (int i = 0; i < 3; ++i) {
    launch(1, 0);  // @one
    launch(1, 0);  // @other
  }
  return 0;  // @all
}
