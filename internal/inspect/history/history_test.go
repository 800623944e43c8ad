package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/record"
)

func site(name string) record.Resource {
	return record.Resource{Ref: record.Ref{APIVersion: "v1", Kind: "Site", Namespace: "team", Name: name}, UID: name}
}

// play records a run of one task, which writes diff and fails with failure, if they are set.
func play(h *History, name string, reason record.Reason, diff, failure string) string {
	recorder := record.Start(record.Run{Resource: site(name), Trigger: record.Trigger{Reason: reason}})
	h.Observer().Started(recorder)
	recorder.StartTask(record.Task{Name: "write", Place: record.Place{File: "main.yml", Line: 2}})
	if diff != "" {
		recorder.Change(record.Change{Ref: record.Ref{Kind: "Secret", Name: "key"}, Diff: diff, After: []byte("hunter2")})
	}
	recorder.EndTask(nil, func(task *record.Task) { task.Status = record.TaskOK })
	outcome := record.Succeeded
	if failure != "" {
		outcome = record.Failed
	}
	h.Observer().Ended(recorder.End(outcome, failure))
	return recorder.ID()
}

func runsOf(t *testing.T, h *History, name string) []Run {
	t.Helper()
	answer, err := h.Runs(t.Context(), Query{Resource: site(name).Ref})
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		t.Fatal(err)
	}
	return answer.Runs
}

func TestRepeatsFoldAndWhatMattersStays(t *testing.T) {
	h := New(DefaultBudget)
	play(h, "a", record.Created, "", "")
	play(h, "a", record.SpecChanged, "+x", "")
	for range 100 {
		play(h, "a", record.Retry, "", "no")
	}
	var newest string
	for range 100 {
		newest = play(h, "a", record.Period, "", "")
	}
	var got []string
	runs := runsOf(t, h, "a")
	for _, run := range runs {
		got = append(got, fmt.Sprint(run.Trigger.Reason, " ", run.Repeats))
	}
	if want := []string{"period 99", "retry 99", "spec-changed 0", "created 0"}; !slices.Equal(got, want) {
		t.Fatalf("kept %q, want %q", got, want)
	}
	if runs[0].ID != newest || !runs[0].RepeatedSince.Before(runs[0].Started) || !runs[3].First {
		t.Errorf("the newest is %+v, and the oldest %+v", runs[0], runs[3])
	}
	if runs[2].Tasks[0].Changes[0].After != nil {
		t.Error("an object's body is kept")
	}
}

func TestAFloodOfFailuresKeepsTheFirstRunAndTheChanges(t *testing.T) {
	h := New(DefaultBudget)
	first := play(h, "a", record.Created, "+first", "")
	change := play(h, "a", record.SpecChanged, "+second", "")
	for i := range 50 {
		play(h, "a", record.Retry, "", fmt.Sprint("failure ", i))
	}
	runs := runsOf(t, h, "a")
	if len(runs) != 7 || runs[0].Message != "failure 49" || runs[5].ID != change || runs[6].ID != first {
		t.Errorf("%d runs are kept: %+v", len(runs), runs)
	}
}

// The heap is measured, since a budget that only the history's own sums keep would prove nothing.
func TestTheBudgetHoldsWhateverRuns(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const budget = 4 << 20
	h, random, before := New(budget), rand.New(rand.NewPCG(1, 2)), heap()
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = h.Resources(t.Context()) })
	for i := range 20_000 {
		name := fmt.Sprint(random.IntN(8000))
		diff := strings.Repeat("+", []int{0, 0, 300, 5000}[random.IntN(4)])
		if i%5000 == 0 {
			diff = strings.Repeat("+", 2*budget)
		}
		id := play(h, name, record.Period, diff, []string{"", "", "no"}[random.IntN(3)])
		if runs := runsOf(t, h, name); len(runs) == 0 || runs[0].ID != id || len(runs[0].Tasks) != 1 {
			t.Fatalf("run %d is not kept, even at once: %+v", i, runs)
		}
		if random.IntN(10) == 0 {
			h.Observer().Gone(site(name))
		}
	}
	reading.Wait()
	if used := heap() - before; used > budget || used < budget/3 {
		t.Errorf("the history takes %d bytes of a budget of %d", used, budget)
	}
	runtime.KeepAlive(h)
}

func TestADeletedResourceKeepsItsRunsUntilItsNameIsTaken(t *testing.T) {
	h := New(DefaultBudget)
	id := play(h, "a", record.Deleted, "-x", "")
	h.Observer().Gone(site("a"))
	answer, err := h.Runs(t.Context(), Query{Run: id})
	if err != nil || answer.Resource.State != Deleted || answer.Resource.Name != "a" {
		t.Fatalf("got %+v, %v", answer, err)
	}
	play(h, "a", record.Created, "", "")
	if _, err := h.Runs(t.Context(), Query{Run: id}); !errors.Is(err, ErrNotFound) {
		t.Errorf("the new resource has the old one's run: %v", err)
	}
}

func TestOnlyUnaskedChangesMakeAStreak(t *testing.T) {
	h := New(DefaultBudget)
	for range spinRuns {
		play(h, "edited", record.SpecChanged, "+x", "")
		play(h, "fought", record.ChildChanged, "+x", "")
		play(h, "settled", record.ChildChanged, "+x", "")
	}
	play(h, "settled", record.ChildChanged, "", "")
	for name, want := range map[string]int{"edited": 0, "fought": spinRuns, "settled": 0} {
		if got := h.entries[site(name).Ref].streak; got != want {
			t.Errorf("%s has a streak of %d, want %d", name, got, want)
		}
	}
}

func TestAnExcerptIsOneTaskWithoutItsPassword(t *testing.T) {
	h, root := New(DefaultBudget), t.TempDir()
	h.Follow(nil, root)
	path := filepath.Join(root, "main.yml")
	source := "- block:\r\n  - uri:\r\n      password: hunter2\r\n\r\n      token: \"{{ key }}\"\r\n  - debug:\r\n"
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	play(h, "a", record.Created, "", "")
	excerpt := func() string {
		answer, err := h.Runs(t.Context(), Query{Resource: site("a").Ref, Excerpts: true})
		if err != nil {
			t.Fatal(err)
		}
		return answer.Excerpts["main.yml:2"]
	}
	if got, want := excerpt(), "- uri:\n    password: ********\n\n    token: \"{{ key }}\""; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if got := excerpt(); got != "" {
		t.Errorf("a file that was edited after the run gives %q", got)
	}
}

func TestRecordsNeedTheHeaderAndALoopbackHost(t *testing.T) {
	for _, c := range []struct {
		host, header string
		want         int
	}{
		{"127.0.0.1:6790", "1", http.StatusOK},
		{"localhost:6790", "1", http.StatusOK},
		{"127.0.0.1:6790", "", http.StatusForbidden},
		{"example.com:6790", "1", http.StatusForbidden},
	} {
		request, response := httptest.NewRequest(http.MethodGet, "http://"+c.host+ResourcesPath, nil), httptest.NewRecorder()
		request.Header.Set(Header, c.header)
		Handler(New(DefaultBudget)).ServeHTTP(response, request)
		if response.Code != c.want {
			t.Errorf("%+v: got %d", c, response.Code)
		}
	}
}
