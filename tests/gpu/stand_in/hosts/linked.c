// It is linked to the driver, which is therefore loaded before any debugger can attach.
int prepare(void);
void run_fill(long stride);
int result(void);

int main(void) {
  prepare();
  run_fill(1);
  return result() != 1261;
}
