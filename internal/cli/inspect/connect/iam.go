package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/twmb/franz-go/pkg/sasl"
	awssasl "github.com/twmb/franz-go/pkg/sasl/aws"
)

var brokerRegionPattern = regexp.MustCompile(`\.([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com`)

// loadAWSCredentials applies the JAAS options of aws-msk-iam-auth to the SDK's default
// credential chain. It also returns the configured region, if any.
func (c *connector) loadAWSCredentials(ctx context.Context) (keys aws.Credentials, region string, err error) {
	profile := c.login.getValue("awsProfileName")
	awsConfig, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(profile))
	if err != nil {
		if profile != "" {
			err = fmt.Errorf("awsProfileName: %w; define the profile in ~/.aws/config or ~/.aws/credentials", err)
		}
		return keys, "", fmt.Errorf("MSK IAM: %w", err)
	}
	if roleARN := c.login.getValue("awsRoleArn"); roleARN != "" {
		if keyID := c.login.getValue("awsRoleAccessKeyId"); keyID != "" {
			awsConfig.Credentials = credentials.NewStaticCredentialsProvider(keyID,
				c.addSecret(c.login.getValue("awsRoleSecretAccessKey")), c.addSecret(c.login.getValue("awsRoleSessionToken")))
		}
		client := sts.NewFromConfig(awsConfig, func(o *sts.Options) { o.Region = cmp.Or(c.login.getValue("awsStsRegion"), o.Region, "aws-global") })
		awsConfig.Credentials = stscreds.NewAssumeRoleProvider(client, roleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(c.login.getValue("awsRoleSessionName"), "kassign")
			if externalID := c.login.getValue("awsRoleExternalId"); externalID != "" {
				o.ExternalID = &externalID
			}
		})
	}
	if keys, err = awsConfig.Credentials.Retrieve(ctx); err != nil {
		return keys, "", fmt.Errorf("MSK IAM has no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment, or check awsProfileName and awsRoleArn: %w", err)
	}
	c.addSecret(keys.SecretAccessKey)
	c.addSecret(keys.SessionToken)
	return keys, awsConfig.Region, nil
}

func (c *connector) newIAMMechanism(ctx context.Context) (sasl.Mechanism, error) {
	c.acceptHandler("IAMClientCallbackHandler")
	keys, _, err := c.loadAWSCredentials(ctx)
	auth := awssasl.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "kassign"}
	return auth.AsManagedStreamingIAMMechanism(), err
}

// signIAMToken returns MSK's OAUTHBEARER token, which is a presigned URL.
func (c *connector) signIAMToken(ctx context.Context, brokers []string) (string, error) {
	keys, region, err := c.loadAWSCredentials(ctx)
	if err != nil {
		return "", err
	}
	if match := brokerRegionPattern.FindStringSubmatch(brokers[0]); match != nil {
		region = match[1]
	}
	if region == "" {
		return "", errors.New("MSK IAM: the broker's name has no region; set AWS_REGION")
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, credentials.StaticCredentialsProvider{Value: keys})
	return token, err
}
