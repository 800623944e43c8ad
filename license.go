// Package reeve holds the project's licence, which goes into images. The programs are below cmd.
package reeve

import _ "embed"

// License is the text of LICENSE.
//
//go:embed LICENSE
var License []byte
