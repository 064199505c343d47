// The core reads its pin tables and F() strings with 16-bit addresses, so a large model must not
// come before them. Takes a pin and a row of readings; prints the ports and the label.
#include <model.h>

void setup() { Serial.begin(115200); }

void loop() {
  if (!Serial.available()) return;
  uint8_t pin = Serial.parseInt();
  model_input_t x[MODEL_N_FEATURES];
  for (uint16_t i = 0; i < MODEL_N_FEATURES; i++) x[i] = model_encode_int(i, Serial.parseInt());
  Serial.read();

  char label[MODEL_LABEL_SIZE];
  model_label(model_predict(x), label, sizeof label);
  pinMode(pin, OUTPUT);
  digitalWrite(pin, HIGH);
  Serial.print(F("A="));
  Serial.print(PORTA & DDRA);
  Serial.print(F(" B="));
  Serial.print(PORTB & DDRB);
  Serial.print(' ');
  Serial.println(label);
  digitalWrite(pin, LOW);
}
