package cli

import (
	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/profile"
	"github.com/reeve/reeve/internal/project"
)

// projectFlags are those of every command that takes an operator's DIR.
type projectFlags struct {
	watchesFile string
	crds        []string
	remoteBases bool
	profile     profile.Profile
}

func (f *projectFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.watchesFile, "watches-file", "", "the watches file (default DIR/watches.yaml)")
	flags.StringArrayVar(&f.crds, "crd", nil, "a file or folder of CRDs, besides those below DIR's config/ and deploy/")
	flags.BoolVar(&f.remoteBases, "remote-bases", false, "fetch what config/crd's kustomization names by URL")
	f.profile.AddTo(flags)
}

// starter starts clusters of the profile.
func (f *projectFlags) starter(app App) embedded.Starter {
	return app.StartCluster.On(embedded.Platform{Profile: f.profile})
}

// location takes the command's arguments, of which the first, if any, is DIR.
func (f *projectFlags) location(args []string) project.Location {
	at := project.Location{
		WatchesFile: f.watchesFile, CRDs: f.crds, RemoteBases: f.remoteBases, Profile: f.profile, ReadPod: readPod,
	}
	if len(args) > 0 {
		at.Dir = args[0]
	}
	return at
}
