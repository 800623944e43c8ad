package dev

import (
	"unicode"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// operatorLog writes to the cluster's log, and passes the operator's advice to note too.
func operatorLog(note func(string)) logr.Logger {
	return logr.New(adviceSink{LogSink: klog.Background().GetSink(), note: note})
}

type adviceSink struct {
	logr.LogSink
	note func(string)
}

// Info tells advice by its form: a sentence in lower case with no fields.
// controller-runtime's messages are capitalised, and records of runs have fields.
func (s adviceSink) Info(level int, message string, fields ...any) {
	if level == 0 && len(fields) == 0 && message != "" && unicode.IsLower(rune(message[0])) {
		s.note(message)
	}
	s.LogSink.Info(level, message, fields...)
}

func (s adviceSink) WithValues(fields ...any) logr.LogSink {
	return adviceSink{s.LogSink.WithValues(fields...), s.note}
}

func (s adviceSink) WithName(name string) logr.LogSink {
	return adviceSink{s.LogSink.WithName(name), s.note}
}
