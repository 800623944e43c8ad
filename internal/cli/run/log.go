package run

import (
	"io"
	"math"

	"github.com/go-logr/logr"
	uberzap "go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// newLogger keeps every line. controller-runtime would drop most of a message's repeats past 100 in a second, and
// all task lines have one message. It does not sample at a verbose level, so the level is applied on top of one.
func newLogger(options zap.Options, to io.Writer) logr.Logger {
	if !options.Development {
		level := options.Level
		if level == nil {
			level = zapcore.InfoLevel
		}
		options.Level, options.ZapOpts = zapcore.Level(math.MinInt8), []uberzap.Option{uberzap.IncreaseLevel(level)}
	}
	return zap.New(zap.UseFlagOptions(&options), zap.WriteTo(to))
}
