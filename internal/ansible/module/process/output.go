package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

const (
	// MaxOutput bounds each of a process's stdout and stderr.
	MaxOutput = 64 << 20
	// inMemory is how much of that is collected in memory.
	inMemory = 256 << 10
)

// ErrTooMuchOutput ends a process that writes more than [MaxOutput].
var ErrTooMuchOutput = fmt.Errorf("the command wrote more than the limit of %d MiB: send its output to a file",
	MaxOutput>>20)

// Output collects at most [MaxOutput] bytes. Long output goes to a file without a name, so that a
// command never waits for memory while it holds a place that other commands wait for. It must be closed.
type Output struct {
	// Overflow, if set, is called when a write is refused.
	Overflow func()

	start []byte
	rest  *os.File
	size  int
	// err is why some of it was lost.
	err error
}

func (o *Output) Write(data []byte) (int, error) {
	o.size += len(data)
	switch {
	case o.size > MaxOutput:
		if o.Overflow != nil {
			o.Overflow()
		}
		return 0, ErrTooMuchOutput
	case o.size <= inMemory:
		o.start = append(o.start, data...)
	case o.err == nil:
		// After a failure the command is still heard out, or it would hang.
		o.err = o.spill(data)
	}
	return len(data), nil
}

func (o *Output) spill(data []byte) (err error) {
	if o.rest == nil {
		if o.rest, err = os.CreateTemp("", "reeve-output-"); err != nil {
			return err
		}
		if err := os.Remove(o.rest.Name()); err != nil {
			return err
		}
	}
	_, err = o.rest.Write(data)
	return err
}

// Text returns the output, and charges the run for it and for the list of its lines.
func (o *Output) Text(ctx context.Context) (string, error) {
	if o.err != nil {
		return "", fmt.Errorf("keep the command's output: %w", o.err)
	}
	if err := budget.Take(ctx, o.size); err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(o.size)
	text.Write(o.start)
	if o.rest != nil {
		if _, err := io.Copy(&text, io.NewSectionReader(o.rest, 0, MaxOutput)); err != nil {
			return "", err
		}
	}
	lines := 0
	for _, r := range text.String() {
		if value.IsLineBreak(r) {
			lines++
		}
	}
	return text.String(), budget.Take(ctx, lines*2*value.NodeBytes)
}

// Close frees the file, if there is one.
func (o *Output) Close() {
	if o.rest != nil {
		_ = o.rest.Close() // Nothing of it is wanted any more.
	}
}
