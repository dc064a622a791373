package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/nodelabeler/internal/nfd"
)

func convertCommand() *cobra.Command {
	var adopt, dryRun bool
	cmd := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Turn NodeFeatureRules into NodeLabelRules",
		Long: "Turn NodeFeatureRules into NodeLabelRules, and print them. The file - is standard input.\n" +
			"Whatever cannot be converted is named on standard error, and the exit status is then 1.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			var conversion nfd.Conversion
			for _, name := range files {
				if err := convertFile(&conversion, name); err != nil {
					return err
				}
			}
			for _, rule := range conversion.Rules {
				rule.Spec.Adopt, rule.Spec.DryRun = adopt, dryRun
				text, err := yaml.Marshal(rule)
				if err != nil {
					return err
				}
				cmd.Printf("---\n%s", text)
			}
			if len(conversion.Rules)+len(conversion.Omitted) == 0 {
				return errors.New("found no NodeFeatureRule to convert")
			}
			return listed("not converted", conversion.Omitted)
		},
	}
	cmd.Flags().BoolVar(&adopt, "adopt", false, "Set adopt in each rule, to take over the labels that are there.")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Set dryRun in each rule, to see what it would change.")
	return printing(cmd)
}

func convertFile(conversion *nfd.Conversion, name string) (err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return err
		}
		defer file.Close()
	}
	if err := conversion.Read(file); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
