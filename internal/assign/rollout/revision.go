package rollout

import (
	"hash/fnv"
	"os"
	"regexp"
	"runtime/debug"
	"sync"
)

// Revision is the digest of a revision's name. Digests have no order. It is a wire format.
type Revision = uint32

// NoRevision is the revision of all members that declare none.
const NoRevision Revision = 0

// HashRevision returns the FNV-1a hash of name, or NoRevision if and only if name is empty.
func HashRevision(name string) Revision {
	if name == "" {
		return NoRevision
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return max(hash.Sum32(), 1)
}

// DetectRevision returns the name of this process's revision, or "".
var DetectRevision = sync.OnceValue(func() string {
	hostname, _ := os.Hostname()
	buildInfo, _ := debug.ReadBuildInfo()
	return selectRevision(hostname, os.Getenv, buildInfo)
})

// selectRevision prefers the platform's revision, which also changes with the configuration.
// buildInfo may be nil.
func selectRevision(hostname string, getenv func(string) string, buildInfo *debug.BuildInfo) string {
	if replicaSet := parseReplicaSetName(hostname); replicaSet != "" && getenv("KUBERNETES_SERVICE_HOST") != "" {
		return replicaSet
	}
	if revision := getenv("K_REVISION"); revision != "" || buildInfo == nil {
		return revision
	}
	for _, setting := range buildInfo.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	return ""
}

// parseReplicaSetName returns "<deployment>-<template hash>" from the name of a Deployment's
// pod, or "" for any other name.
//
// Kubernetes maps the decimal digits of the 32-bit hash to 456789bcdf. It cuts
// "<deployment>-<hash>-" at 58 characters, and appends 5 random ones without vowels, 0, 1 or 3.
func parseReplicaSetName(podName string) string {
	const maxNameLength, suffix = 63, `[bcdfghjklmnpqrstvwxz24-9]{5}$`
	hash := `[4-9bcdf]{6,10})-`
	if len(podName) == maxNameLength {
		hash = `[4-9bcdf]{1,10})-?`
	}
	if match := regexp.MustCompile(`^(.+-` + hash + suffix).FindStringSubmatch(podName); match != nil {
		return match[1]
	}
	return ""
}
