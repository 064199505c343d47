// Runs the Serial Monitor example's number reader on the host: text in, the floats' bytes out.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define F(text) text

struct {
  bool available() { return true; }
  int read() { int byte = getchar(); return byte == EOF ? exit(0), 0 : byte; }
  void begin(long) {}
  explicit operator bool() { return true; }
  template <typename T> void print(T) {}
  template <typename T> void println(T) {}
} Serial;

#include "SerialMonitor.ino"

int main() {
  for (float value;; fwrite(&value, sizeof value, 1, stdout)) {
    receive();
    if (!readNumber(value)) return 1;
  }
}
