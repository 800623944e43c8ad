package operator

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
)

func TestPeriodsAreSpreadOverTicks(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, period := range []time.Duration{20, time.Millisecond, 2 * time.Second, 10 * time.Hour} {
		delays := map[time.Duration]bool{}
		for i := range time.Duration(1000) {
			now := start.Add(i * 1234567)
			delay := jitter(period, now)
			if delay < period-period/10 || delay > period+period/10 {
				t.Fatalf("a period of %s became %s", period, delay)
			}
			if period >= 2*time.Second && now.Add(delay).Sub(start)%maxTick != 0 {
				t.Fatalf("a period of %s ends between ticks, at %s", period, now.Add(delay))
			}
			delays[delay] = true
		}
		if len(delays) < 2 {
			t.Errorf("a period of %s is not spread", period)
		}
	}
	if delay := jitter(0, start); delay != 0 {
		t.Errorf("no period became %s", delay)
	}
}

func TestLazyValuesReachTheLog(t *testing.T) {
	var lines []string
	log := funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})
	log = withLazyValues(log.WithValues("a", 1)).WithValues("b", 2).WithName("n")
	log.V(1).Info("unseen")
	log.Info("seen", "c", 3)
	log.Error(errors.New("fault"), "seen", "c", 3)
	if len(lines) != 2 || strings.Count(strings.Join(lines, "\n"), `"a"=1 "b"=2 "c"=3`) != 2 {
		t.Errorf("the log is %q", lines)
	}
}
