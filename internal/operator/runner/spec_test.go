package runner

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/reeve/reeve/internal/watches"
)

func TestRememberedSpecsAreThoseThatThePlainPathGives(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 3))
	seen, shared := map[*decodedSpec]bool{}, 0
	for range 2000 {
		w := &Watch{Watch: &watches.Watch{}}
		w.MarkUnsafe, w.SnakeCaseParameters = random.IntN(2) == 0, random.IntN(2) == 0
		data := [][]byte{
			nil, []byte(`"text"`), []byte(`{}`),
			fmt.Appendf(nil, `{"someList":[{"innerKey":"{{ %d }}"}],"size":%d}`, random.IntN(5), random.IntN(5)),
		}[min(random.IntN(8), 3)]
		got, err := w.spec(t.Context(), data)
		want, wantErr := w.decodeSpec(data)
		if err != nil || wantErr != nil {
			t.Fatal(err, wantErr)
		}
		if !reflect.DeepEqual(got.written, want.written) || !reflect.DeepEqual(got.parameters, want.parameters) {
			t.Fatalf("%s gave %+v, want %+v", data, got, want)
		}
		if seen[got] {
			shared++
		}
		seen[got] = true
	}
	if shared < 1000 {
		t.Errorf("only %d specs were remembered", shared)
	}
}
