#include <concepts>
#include <cstdlib>
#include <iostream>
#include <string>

std::string from_device_code(const std::string &prefix);

// With a new glibc, strtol is a symbol that an old one lacks.
int parse(std::convertible_to<const char *> auto text) { return std::strtol(text, nullptr, 10); }

int main() { std::cout << from_device_code(std::to_string(parse("20")) + " ") << '\n'; }
