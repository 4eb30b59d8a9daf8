#include <array>
#include <atomic>
#include <bitset>
#include <complex>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

namespace {

struct Shape {
  virtual ~Shape() = default;
  int sides = 0;
};

struct Square : Shape {
  double width = 1.5;
};

enum class Colour : char { red, green };

struct Layer {
  std::string name;
  std::vector<float> weights;
  Colour colour;
  int bits : 3;
};

struct Ring {
  std::shared_ptr<Ring> next;
};

struct Grid {
  float* cells;
  int rows;
  int columns;
};

std::vector<std::string> make_names(const std::vector<int>& numbers) {
  std::vector<std::string> names;
  for (const int number : numbers) {
    names.push_back(std::to_string(number));  // @append
  }
  return names;
}

void damaged() {
  std::list<int> knotted = {1, 2, 3};
  // Both of a node's links lie just before its element.
  void** links = reinterpret_cast<void**>(&*std::next(knotted.begin())) - 2;
  links[0] = links[1] = links;
  auto ring = std::make_shared<Ring>();
  ring->next = ring;
  struct Junk {
    std::vector<int> vector;
    std::string string;
    std::map<int, int> map;
    std::unordered_map<int, int> table;
    std::deque<int> deque;
    std::shared_ptr<int> shared;
    std::optional<int> optional;
    std::variant<int, float> variant;
  };
  auto* junk = static_cast<Junk*>(std::memset(static_cast<void*>(new Junk), 0xab, sizeof(Junk)));
  std::_Exit(junk == nullptr ? 1 : 0);  // @damaged
}

}  // namespace

enum class Axis2 : char { x, y };
template <class T>
struct Width {
  static const int n = 2;
};
template struct Width<int>;
template <class T>
const int Width<T>::n;
int last = 2;

int main() {
  [[maybe_unused]] const Axis2 axis = Axis2::y;
  const int* width = &Width<int>::n;
  std::string endless(5000, 'x');
  std::vector<int> numbers = {1, 2, 3};  // @unconstructed
  std::string brief = "a \"b\"\n\x1b";
  std::string lengthy(40, 'x');
  std::wstring wide = L"\u00e9t\u00e9";
  std::string_view part = std::string_view(lengthy).substr(0, 3);
  std::vector<bool> flags = {true, false, true};
  std::vector<std::vector<unsigned long>> nested = {{1}, {}, {2, 3}};
  std::vector<char> huge(10'000'000);
  std::array<short, 2> pair = {4, 5};
  std::span<int> span(numbers.data() + 1, 2);
  std::span<short, 2> fixed(pair);
  std::deque<int> deque(2000, 7);
  deque.push_front(6);
  deque.push_back(8);
  std::queue<int> queue({1, 2});
  std::list<std::string> list = {"x", "y"};
  std::forward_list<char> forward = {'a', 'b'};
  std::map<std::string, double> map = {{"b", 2.5}, {"a", 1}};
  std::set<int> set = {5, 3, 9, 1, 7, 2, 8};
  std::unordered_map<char, long> table = {{'k', 1}};
  std::unordered_set<int> none;
  std::unique_ptr<Shape> shape = std::make_unique<Square>();
  std::unique_ptr<int> null;
  auto shared = std::make_shared<Layer>(Layer{"dense", {0.5F, 2}, Colour::green, -2});
  std::weak_ptr<Layer> weak = shared;
  std::weak_ptr<int> expired = std::make_shared<int>(1);
  std::optional<std::string> maybe = "yes";
  std::optional<int> nothing;
  std::variant<int, std::string, double> either = "second";
  std::tuple<int, std::string, double> tuple = {1, "two", 3.5};
  std::atomic<int> counter = 3;
  std::bitset<4> bits = 5;
  std::complex<float> complex(1, -2);
  Layer layer = *shared;
  const Layer* pointer = &layer;
  std::array<float, 6> cells = {0, 1, 2, 3, 4, 5};
  Grid grid = {cells.data(), 2, 3};
  int one = 1;
  make_names(numbers);  // @ready
  damaged();
}
