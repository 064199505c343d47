// Takes a row of whole readings, and prints each model's scores and answer.
#include <Narrow.h>
#include <wide.h>

void setup() { Serial.begin(115200); }

void loop() {
  if (!Serial.available()) return;
  wide_input_t wideInputs[WIDE_N_FEATURES];
  Narrow_input_t narrowInputs[NARROW_N_FEATURES];
  for (uint16_t i = 0; i < WIDE_N_FEATURES; i++) {
    long reading = Serial.parseInt();
    wideInputs[i] = wide_encode_int(i, reading);
    narrowInputs[i] = Narrow_encode(i, reading);
  }
  Serial.read();

  wide_score_t wideScores[WIDE_MAX_CLASSES];
  Narrow_score_t narrowScores[NARROW_MAX_CLASSES];
  wide_scores(wideInputs, wideScores);
  Narrow_scores(narrowInputs, narrowScores);
  for (auto score : wideScores) Serial.print(String(score) + ' ');
  for (auto score : narrowScores) Serial.print(String(score) + ' ');
  Serial.print(String(wide_predict(wideInputs)) + ' ');
  Serial.println(Narrow_predict(narrowInputs));
}
