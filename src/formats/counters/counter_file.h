// Reads the CSV and JSON of `counters collect`, ours and Microsoft's, also as a spreadsheet has saved them again. Each
// takes text: see input_decode_text.
//
// A file has only a reading's label, which becomes its name and title, and it does not tell the interval. Times are
// those of the Unix clock, and local unless the file says otherwise. What is doubtful becomes a warning in `notes`.
#pragma once
#include "base/input.h"
#include "model/reading.h"
#include "model/report.h"

bool counter_csv_recognise(struct cursor head);
struct error *counter_csv_read(struct input *input, struct reading_sink sink, struct report *notes);

bool counter_json_recognise(struct cursor head);
struct error *counter_json_read(struct input *input, struct reading_sink sink, struct report *notes);
