package budget

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// Parsing YAML or JSON takes about this much for each byte, and for each mark that can start a value.
const perByte, perValue = 2, 160

// ParseCost estimates the bytes that parsing text takes.
func ParseCost(text string) int {
	return perByte*len(text) + perValue*(strings.Count(text, ",")+strings.Count(text, ":")+strings.Count(text, "\n"))
}

// DecodeCost is [ParseCost] for compact JSON.
func DecodeCost(data []byte) int {
	return perByte*len(data) + perValue*(bytes.Count(data, []byte(","))+bytes.Count(data, []byte(":")))
}

// AffordParsing is [Afford] of a text's [ParseCost].
func AffordParsing(text string) error {
	if len(text) < mebibyte/perValue {
		return nil
	}
	return Afford(ParseCost(text))
}

// readCost is the bytes that a buffer takes for each one read, as it grows by doubling.
const readCost = 2

// Reader charges the context's run for what is read, and so waits or fails as [Take] does.
func Reader(ctx context.Context, source io.Reader) io.Reader {
	return chargedReader{source, func(bytes int) error { return Take(ctx, bytes) }}
}

type chargedReader struct {
	io.Reader
	charge func(bytes int) error
}

func (r chargedReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if refusal := r.charge(readCost * n); refusal != nil {
		return n, refusal
	}
	return n, err
}

var errNotNow = errors.New("other runs hold the memory")

// ReadAll reads a reply that can be asked for again. If it does not fit now, it is measured and
// dropped, and read again in the run's turn: a reply that was left half read would stay in memory meanwhile.
func ReadAll(ctx context.Context, open func() (io.ReadCloser, error)) ([]byte, error) {
	a := Of(ctx)
	mark, paid := a.Mark(), 0
	for {
		body, err := open()
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(chargedReader{body, func(bytes int) error {
			paid -= bytes
			if paid < 0 && !a.takeNow(min(bytes, -paid)) {
				return errNotNow
			}
			return nil
		}})
		if !errors.Is(err, errNotNow) {
			return data, errors.Join(err, body.Close())
		}
		size := len(data)
		rest, err := io.Copy(io.Discard, io.LimitReader(body, int64(a.budget.share)))
		if err := errors.Join(err, body.Close()); err != nil {
			return nil, err
		}
		a.Rewind(mark, 0)
		paid = readCost * (size + int(rest))
		if err := Take(ctx, paid); err != nil {
			return nil, err
		}
	}
}

// takeNow is [Take] without the wait.
func (a *Account) takeNow(bytes int) bool {
	if a == nil {
		return true
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	want := a.kept + a.working + bytes
	if want > b.share || !b.grant(a, want, len(b.waiting) > 0) {
		return false
	}
	a.working += bytes
	return true
}
