package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// epoch stands in for every time, which would otherwise differ from build to build.
var epoch = time.Unix(0, 0).UTC()

// SaveArchives writes nodewell-<version>-linux-<arch>.tar.gz for each architecture.
func (r Release) SaveArchives(dir string) error {
	for _, arch := range r.Archs {
		files, err := r.tar(arch, r.Binaries...)
		if err != nil {
			return err
		}
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, err = zipper.Write(files)
		if err := errors.Join(err, zipper.Close()); err != nil {
			return err
		}
		path := filepath.Join(dir, fmt.Sprintf("nodewell-%s-linux-%s.tar.gz", r.Version, arch))
		if err := os.WriteFile(path, zipped.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (r Release) tar(arch string, binaries ...string) ([]byte, error) {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	errs := []error{addFile(archive, r.License, 0o644)}
	for _, binary := range binaries {
		errs = append(errs, addFile(archive, filepath.Join(r.BinDir, "linux-"+arch, binary), 0o755))
	}
	errs = append(errs, archive.Close())
	return data.Bytes(), errors.Join(errs...)
}

func addFile(archive *tar.Writer, path string, mode int64) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: filepath.Base(path), Mode: mode, Size: int64(len(data)), ModTime: epoch}); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}

// SaveChecksums lists the files in dir in SHA256SUMS, as sha256sum would.
func SaveChecksums(dir string) error {
	const name = "SHA256SUMS"
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if entry.IsDir() || entry.Name() == name {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	return os.WriteFile(filepath.Join(dir, name), sums, 0o644)
}
