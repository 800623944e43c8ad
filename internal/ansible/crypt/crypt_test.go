package crypt

import "testing"

// The hashes are those of the C library's crypt(3).
func TestHash(t *testing.T) {
	for settings, want := range map[Settings]string{
		{Scheme: "md5", Rounds: 0, Salt: "salt"}: "$1$salt$jKmHYkbD01sqiRxgF5ZQN/",
		{Scheme: "sha256_crypt", Rounds: 5000,
			Salt: "salt.salt"}: "$5$salt.salt$zo21h6lO27x.dn3Q3CM.MRzF8piy89NHVa3fDfGOig4",
		{Scheme: "sha512", Rounds: 1000,
			Salt: "s"}: "$6$rounds=1000$s$p2GLdI.iXpXJQHwyrDsVh1Hkjen9i16If1Kr9s.aOAvg2MZHmhrhmYXNEZG/snh7cHALbVeiWRU3bH4XcCifR.",
		{Scheme: "sha512", Rounds: 5000,
			Salt: "0123456789abcdef"}: "$6$0123456789abcdef$4pa9WD9Xc1VAlzx9ZkON42SxjTr/DDi9hN/4o9bcP3uEk60ysaBjQ4wkrYmoiP2OkU/QzU0ihv5G2oU0kCshL1",
		{Scheme: "bcrypt", Rounds: 4,
			Salt: "abcdefghijklmnopqrstuu"}: "$2b$04$abcdefghijklmnopqrstuuZQhvU4b9NANM22yUhtDWRIeJJJFvaRG",
	} {
		got, err := Hash(t.Context(), "a password that is longer than one digest, é", settings)
		if got != want {
			t.Errorf("%+v gave %s, %v; want %s", settings, got, err, want)
		}
	}
}

func TestHashRefusesBadSettings(t *testing.T) {
	for _, settings := range []Settings{{Scheme: "des"}, {Scheme: "md5", Salt: "a$b"},
		{Scheme: "sha512", Rounds: 1 << 30}, {Scheme: "bcrypt", Rounds: 31}} {
		if got, err := Hash(t.Context(), "password", settings); err == nil {
			t.Errorf("%+v gave %s", settings, got)
		}
	}
}
