package image

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Binary is reeve-operator for one architecture.
type Binary struct {
	// Arch is as Go names it, and Origin is where the binary came from.
	Arch, Origin string

	content []byte
	dynamic bool
	// built is nil for a program that does not say which modules it has.
	built *buildinfo.BuildInfo
}

var architectures = map[elf.Machine]string{
	elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x",
}

const platformNames = "linux/amd64, linux/arm64, linux/ppc64le or linux/s390x"

// archOf returns the architecture of a program, or "" if images are not built for it.
func archOf(program *elf.File) string {
	if program.Class != elf.ELFCLASS64 || (program.Data == elf.ELFDATA2MSB) != (program.Machine == elf.EM_S390) {
		return ""
	}
	return architectures[program.Machine]
}

// ParsePlatforms returns the architectures of platforms such as linux/arm64, sorted.
func ParsePlatforms(platforms []string) ([]string, error) {
	var archs []string
	for _, platform := range platforms {
		arch := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(platform), "linux/"), "/v8")
		if !slices.Contains(slices.Collect(maps.Values(architectures)), arch) {
			return nil, fmt.Errorf("the platform is %q: expected %s", platform, platformNames)
		}
		archs = append(archs, arch)
	}
	slices.Sort(archs)
	return slices.Compact(archs), nil
}

// Binaries returns reeve-operator for each architecture: the one among given,
// or else one beside this program, or else one that it builds with Go. Without
// archs it takes those of given, or else this machine's.
func Binaries(ctx context.Context, archs, given []string, log func(string)) ([]Binary, error) {
	found := map[string]Binary{}
	wanted := slices.Clone(archs)
	for _, path := range given {
		binary, err := readBinary(path)
		other, taken := found[binary.Arch]
		switch {
		case err != nil:
			return nil, err
		case taken:
			return nil, fmt.Errorf("%s and %s are both for linux/%s", other.Origin, path, binary.Arch)
		case len(archs) > 0 && !slices.Contains(archs, binary.Arch):
			return nil, fmt.Errorf("%s is for linux/%s, which is not among the platforms", path, binary.Arch)
		}
		found[binary.Arch], wanted = binary, append(wanted, binary.Arch)
	}
	if len(wanted) == 0 {
		wanted = []string{runtime.GOARCH}
	}
	slices.Sort(wanted)
	var binaries []Binary
	for _, arch := range slices.Compact(wanted) {
		binary, ok := found[arch]
		if !ok {
			var err error
			if binary, err = obtainBinary(ctx, arch, log); err != nil {
				return nil, err
			}
		}
		binaries = append(binaries, binary)
	}
	return binaries, nil
}

func obtainBinary(ctx context.Context, arch string, log func(string)) (Binary, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return Binary{}, err
	}
	dir, name := filepath.Dir(self), "reeve-operator-linux-"+arch
	for _, candidate := range []string{name, "reeve-operator"} {
		// The plain name may be a build for macOS, or one that needs this machine's C library.
		binary, err := readBinary(filepath.Join(dir, candidate))
		if err == nil && binary.Arch == arch && !binary.dynamic {
			log("using " + binary.Origin)
			return binary, nil
		}
	}
	log("building reeve-operator for linux/" + arch + " with Go, which takes minutes the first time")
	binary, err := compileBinary(ctx, arch, dir)
	if err != nil {
		return Binary{}, fmt.Errorf("there is no static %s in %s, and building one failed: %w\n"+
			"Name one with --operator-binary", name, dir, err)
	}
	return binary, nil
}

func readBinary(path string) (Binary, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Binary{}, err
	}
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || archOf(program) == "" {
		return Binary{}, fmt.Errorf("%s is not a Linux program for %s", path, platformNames)
	}
	binary := Binary{Arch: archOf(program), Origin: path, content: content}
	binary.built, _ = buildinfo.Read(bytes.NewReader(content))
	var loaded uint64
	for _, segment := range program.Progs {
		binary.dynamic = binary.dynamic || segment.Type == elf.PT_INTERP
		loaded = max(loaded, segment.Off+segment.Filesz)
	}
	if loaded > uint64(len(content)) {
		return Binary{}, fmt.Errorf("%s is cut off", path)
	}
	// A plain `go build` leaves in debugging data, which would double the image.
	const worthStripping = 8 << 20
	if program.Section(".debug_info") != nil && uint64(len(content))-loaded > worthStripping {
		binary.content = withoutSections(content[:loaded])
	}
	return binary, nil
}

// withoutSections makes an ELF64 header say that there is no section table, which only tools read.
func withoutSections(content []byte) []byte {
	clear(content[0x28:0x30]) // e_shoff
	clear(content[0x3c:0x40]) // e_shnum and e_shstrndx
	return content
}
