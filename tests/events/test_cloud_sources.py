"""Whole kinds of code and name in the logs of identity providers and clouds."""

import pytest

from tests.events.support import NOON, normalise, table

PROMPT, EXPIRED = [("authentication", None)], []
REFUSED, FAILED = [("mfa", "failure")], [("logon", "failure")]


def outcomes(row):
    return [(event["activity"], event.get("action")) for event in normalise([table([{"_time": NOON, **row}])])]


@pytest.mark.parametrize(
    "number, name, wanted",
    [
        (50072, "UserStrongAuthEnrollmentRequiredInterrupt", PROMPT),
        (50074, "UserStrongAuthClientAuthNRequiredInterrupt", PROMPT),
        (50076, "UserStrongAuthClientAuthNRequired", PROMPT),
        (50079, "UserStrongAuthEnrollmentRequired", PROMPT),
        (50097, "DeviceAuthenticationRequired", PROMPT),
        (50125, "PasswordResetRegistrationRequiredInterrupt", PROMPT),
        (50140, "KmsiInterrupt", PROMPT),
        (50158, "ExternalSecurityChallenge", PROMPT),
        (50199, "CmsiInterrupt", PROMPT),
        (65001, "DelegationDoesNotExist", PROMPT),
        (50058, "UserInformationNotProvided", EXPIRED),
        (50078, "UserStrongAuthExpired", EXPIRED),
        (50089, "FlowTokenExpired", EXPIRED),
        (50132, "SsoArtifactInvalidOrExpired", EXPIRED),
        (50133, "SsoArtifactRevoked", EXPIRED),
        (50173, "FreshTokenNeeded", EXPIRED),
        (70008, "ExpiredOrRevokedGrant", EXPIRED),
        (70043, "BadTokenDueToSignInFrequency", EXPIRED),
        (70044, "SsoArtifactExpiredDueToConditionalAccess", EXPIRED),
        (700082, "ExpiredOrRevokedGrantInactiveToken", EXPIRED),
        (500121, "AuthenticationFailedSasError", REFUSED),
        (50034, "UserAccountNotFound", FAILED),
        (50053, "IdsLocked", FAILED),
        (50055, "InvalidPasswordExpiredPassword", FAILED),
        (50126, "InvalidUserNameOrPassword", FAILED),
        (53003, "BlockedByConditionalAccess", FAILED),
    ],
)
def test_microsofts_errors_mean_the_same_by_number_and_by_name(number, name, wanted):
    audit = {"Workload": "AzureActiveDirectory", "Operation": "UserLoginFailed", "UserId": "ann"}
    assert outcomes({"userPrincipalName": "ann", "status.errorCode": number}) == wanted
    assert outcomes({**audit, "ErrorNumber": number}) == wanted
    assert outcomes({**audit, "LogonError": name}) == wanted


@pytest.mark.parametrize(
    "session, user",
    [
        ("botocore-session-1772445600", "deploy"),
        ("i-0a1b2c3d4e5f67890", "deploy"),
        ("build-4711", "deploy"),
        ("run_7", "deploy"),
        ("release-3fa9c1e", "deploy"),
        ("0b5e7c1a-52d4-4c7e-9a10-6f1d2c3b4a59", "deploy"),
        ("Xk3pQ9zLm2Rt", "deploy"),
        ("ann", "deploy/ann"),
        ("e1234", "deploy/e1234"),
        ("ann-2@mail.example", "deploy/ann-2@mail.example"),
    ],
)
def test_a_generated_session_name_is_its_role(session, user):
    arn = f"arn:aws:sts::111122223333:assumed-role/Deploy/{session}"
    row = {"_time": NOON, "eventSource": "s3.amazonaws.com", "eventName": "ListBuckets", "userIdentity.arn": arn}
    assert [event["user"] for event in normalise([table([row])])] == [user]
