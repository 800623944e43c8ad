// Package textfile turns the bytes of a user's file into text, in the same way for every command.
//
// Text is UTF-8, or UTF-16 with a byte order mark. Bytes that are not valid in that encoding are refused, since
// replacing them would change a name or a password without a word.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reeve/reeve/internal/source"
)

// Read is [Decode] of a file.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode returns data as UTF-8 without a byte order mark. Its error is a [*source.Error] in the named file.
func Decode(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, source.At(name, 0).Wrap(err)
	}
	// The UTF-16 decoder reports a fault only by the character that it puts in its place.
	at := bytes.IndexRune(text, utf8.RuneError)
	if isUTF16(data) && at >= 0 {
		return nil, source.At(name, 1+bytes.Count(text[:at], []byte("\n"))).Wrap(errNotUTF16)
	}
	return text, Check(source.At(name, 1), text)
}

var errNotUTF16 = errors.New("the text is not valid UTF-16: save the file again, as UTF-8")

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// Check refuses text that is not UTF-8. The text begins at start.
func Check(start source.Position, text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			return start.Errorf("the byte 0x%02X is not valid UTF-8: save the file as UTF-8", text[0])
		}
		if r == '\n' {
			start.Line++
		}
		text = text[size:]
	}
}

// Stream is [Decode] for input that may be too long to hold. The caller must [Check] what it reads.
func Stream(name string, input io.Reader) (*bufio.Reader, error) {
	const longestUTF16 = 128 << 20
	reader := bufio.NewReader(input)
	start, _ := reader.Peek(2)
	if !isUTF16(start) { // A fault shows again at the next read.
		return reader, nil
	}
	data, err := io.ReadAll(io.LimitReader(reader, longestUTF16+1))
	if len(data) > longestUTF16 {
		err = errors.New("a file in UTF-16 may have at most 128 MiB: save it as UTF-8")
	}
	if err != nil {
		return nil, source.At(name, 0).Wrap(err)
	}
	text, err := Decode(name, data)
	return bufio.NewReader(bytes.NewReader(text)), err
}
