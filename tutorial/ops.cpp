#include <array>
#include <cstring>
#include <mutex>

void launch_blur(float* signal, int n);

extern "C" void blur(float* signal, int n) {
  launch_blur(signal, n);
}

struct Setting {
  const char* name;
  int value;
};

static const Setting* find_setting(const char* name) {
  static const std::array<Setting, 2> settings = {{{"rate", 3}, {"momentum", 9}}};
  for (const Setting& setting : settings) {
    if (std::strcmp(setting.name, name) == 0) return &setting;
  }
  return nullptr;
}

extern "C" int setting(const char* name) {
  const Setting* found = find_setting(name);
  return found->value;
}

static std::mutex account;
static int balance = 0;

extern "C" void deposit(int amount) {
  account.lock();
  if (amount < 0) return;
  balance += amount;
  account.unlock();
}
