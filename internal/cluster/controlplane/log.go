package controlplane

import (
	"log"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

// openLog sends every server's log to the log file, and returns etcd's logger.
func (c *cluster) openLog() (*zap.Logger, error) {
	file, err := os.OpenFile(c.LogFile(), os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	// What a straggling goroutine writes after Close is dropped.
	c.onClose(file.Close)
	log.SetOutput(file)
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file))))

	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	logger := zap.New(zapcore.NewCore(encoder, zapcore.AddSync(file), zap.WarnLevel), zap.ErrorOutput(file))
	etcdClientLogger = logger.Named("etcd-client")
	return logger.Named("etcd"), nil
}
