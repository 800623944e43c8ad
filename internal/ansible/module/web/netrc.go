package web

import (
	"cmp"
	"os"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
)

// netrcLogin returns what $NETRC or ~/.netrc has for a host, or else for `default`.
func netrcLogin(host string, environment []string) (username, password string) {
	named, _ := process.Getenv(environment, "NETRC")
	data, _ := os.ReadFile(cmp.Or(named, os.Getenv("NETRC"), module.ExpandPath("~/.netrc"))) // Few have the file.
	var words []string
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	type entry struct{ machine, field string }
	fields, machine := map[entry]string{}, ""
	for i := 0; i+1 < len(words); i += 2 {
		switch words[i] {
		case "default":
			machine = ""
			i--
		case "machine":
			machine = words[i+1]
		default:
			fields[entry{machine, words[i]}] = keyvalue.Unquote(words[i+1])
		}
	}
	if fields[entry{host, "login"}] == "" {
		host = ""
	}
	return fields[entry{host, "login"}], fields[entry{host, "password"}]
}
