package run

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

func TestEveryLineAtTheLevelIsLogged(t *testing.T) {
	var text strings.Builder
	log := newLogger(zap.Options{}, &text)
	for range 500 {
		log.Info("task")
		log.V(1).Info("task")
	}
	if got := strings.Count(text.String(), "\n"); got != 500 || log.V(1).Enabled() {
		t.Errorf("%d of 500 lines were logged, and verbose ones are on: %v", got, log.V(1).Enabled())
	}
}
