libetl_a_SOURCES += \
	src/protocol/codec.c \
	src/protocol/codec.h \
	src/protocol/codec_json.c \
	src/protocol/csv_layout.c \
	src/protocol/csv_layout.h \
	src/protocol/csv_row.c \
	src/protocol/csv_row.h \
	src/protocol/framer.c \
	src/protocol/framer.h \
	src/protocol/inference.c \
	src/protocol/inference.h \
	src/protocol/label.c \
	src/protocol/label.h \
	src/protocol/logline.c \
	src/protocol/logline.h \
	src/protocol/singer.c \
	src/protocol/singer.h \
	src/protocol/splitter.c \
	src/protocol/splitter.h \
	src/protocol/splitter_csv.c \
	src/protocol/splitter_json.c
