package builtin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/reeve/reeve/internal/ansible/value"
)

// permissions are the twelve bits that chmod sets.
type permissions uint32

const allPermissions permissions = 0o7777

func (p permissions) String() string { return fmt.Sprintf("%04o", uint32(p)) }

// umask is read before any goroutine starts, since reading it means setting it.
var umask = func() permissions {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return permissions(mask)
}()

// parseMode reads a mode argument: a number, octal digits, or chmod's symbols applied to current.
func parseMode(mode value.Value, current permissions, isDir bool) (permissions, error) {
	number, isNumber := mode.(int64)
	text := value.Str(mode)
	if !isNumber {
		var err error
		if number, err = strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(text), "0o"), 8, 64); err != nil {
			return applySymbols(text, current, isDir)
		}
	}
	if number < 0 || number > int64(allPermissions) {
		return 0, fmt.Errorf("invalid mode %s: only permission bits are allowed", text)
	}
	return permissions(number), nil
}

var (
	modeClause = regexp.MustCompile(`^([ugo]*|a)((?:[-+=][rwxXstugo]*)+)$`)
	modeAction = regexp.MustCompile(`[-+=][^-+=]*`)
	classBits  = map[rune]permissions{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': allPermissions}
)

func applySymbols(text string, mode permissions, isDir bool) (permissions, error) {
	for clause := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		parts := modeClause.FindStringSubmatch(clause)
		if parts == nil {
			return 0, fmt.Errorf("mode must be in octal or symbolic form, not %q", text)
		}
		var reach permissions
		for _, class := range parts[1] {
			reach |= classBits[class]
		}
		settable := reach
		if reach == 0 {
			reach, settable = allPermissions, allPermissions&^umask
		}
		for _, action := range modeAction.FindAllString(parts[2], -1) {
			bits := symbolBits(action[1:], mode, isDir) & settable
			switch action[0] {
			case '+':
				mode |= bits
			case '-':
				mode &^= bits
			default:
				mode = mode&^reach | bits
			}
		}
	}
	return mode, nil
}

// symbolBits returns what symbols mean for all three classes.
func symbolBits(symbols string, mode permissions, isDir bool) (bits permissions) {
	meaning := map[rune]permissions{
		'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000,
		'u': mode >> 6 & 7 * 0o111, 'g': mode >> 3 & 7 * 0o111, 'o': mode & 7 * 0o111,
	}
	if isDir || mode&0o111 != 0 {
		meaning['X'] = 0o111
	}
	for _, symbol := range symbols {
		bits |= meaning[symbol]
	}
	return bits
}
