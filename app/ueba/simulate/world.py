"""The facts of the simulated company: its places, roles, software and servers."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class City:
    name: str
    country: str
    tz: str
    lat: float
    lon: float
    share: float = 0.0  # of the staff; a city without any is only travelled to, or attacked from
    holidays: tuple[str, ...] = ()  # month-day


CITIES = (
    City("Berlin", "DE", "Europe/Berlin", 52.52, 13.40, 0.35, ("01-01", "03-08", "05-01", "10-03", "12-25")),
    City("London", "GB", "Europe/London", 51.51, -0.13, 0.15, ("01-01", "04-03", "05-04", "08-31", "12-25")),
    City("New York", "US", "America/New_York", 40.71, -74.01, 0.30, ("01-01", "01-19", "02-16", "07-04", "12-25")),
    City("Seattle", "US", "America/Los_Angeles", 47.61, -122.33, 0.10, ("01-01", "01-19", "02-16", "07-04", "12-25")),
    City("Singapore", "SG", "Asia/Singapore", 1.35, 103.82, 0.10, ("01-01", "02-17", "05-01", "08-09", "12-25")),
    City("Sao Paulo", "BR", "America/Sao_Paulo", -23.55, -46.63),
    City("Sydney", "AU", "Australia/Sydney", -33.87, 151.21),
    City("Cape Town", "ZA", "Africa/Johannesburg", -33.92, 18.42),
    City("Tokyo", "JP", "Asia/Tokyo", 35.68, 139.69),
)
ABROAD = tuple(index for index, city in enumerate(CITIES) if not city.share)

# The everyday activities, in the order of `Role.rates`.
HABITS = ("process", "web", "file", "email_sent", "email_received", "access", "powershell_script", "usb")


@dataclass(frozen=True)
class Role:
    name: str
    share: float
    rates: tuple[float, ...]  # mean events in a working day, for each of HABITS
    programs: str
    servers: str
    commands: str = ""
    starts: tuple[float, ...] = (8.5,)  # local hours at which shifts begin
    priority: str = "medium"


ROLES = (
    Role("sales", 0.24, (6, 7, 3, 7, 9, 2, 0, 0.1), "powerpnt zoom crmclient acrobat", "crm quotes files-sales"),
    Role(
        "engineering",
        0.28,
        (11, 8, 5, 2, 5, 4, 0.3, 0.1),
        "code git python docker node msbuild ssh java",
        "git build staging-1 staging-2 artifacts prod-1",
        "git make docker ls cat grep kubectl tail python vim",
        starts=(9.5,),
    ),
    Role("finance", 0.10, (5, 3, 7, 4, 6, 4, 0, 0.05), "saplogon acrobat powerbi", "erp files-finance bank payroll"),
    Role(
        "support",
        0.20,
        (5, 5, 2, 6, 8, 5, 0, 0.02),
        "softphone helpdesk mstsc",
        "tickets crm customer-db",
        starts=(6, 6, 14, 14, 22),
        priority="low",
    ),
    Role("hr", 0.06, (4, 4, 5, 5, 7, 3, 0, 0.02), "acrobat zoom powerpnt", "personnel files-hr payroll"),
    Role(
        "it",
        0.06,
        (10, 5, 3, 3, 6, 7, 3, 0.6),
        "mmc mstsc powershell cmd putty regedit wireshark",
        "dc-1 dc-2 backup tickets prod-1 prod-2 build erp",
        "systemctl journalctl ls df top cat tail apt rsync vim",
        starts=(7.5, 9),
        priority="high",
    ),
    Role("executive", 0.03, (4, 4, 3, 9, 14, 1, 0, 0.1), "powerpnt zoom powerbi", "files-board erp", priority="high"),
    Role("service", 0.03, (6, 0, 8, 0, 0, 8, 1, 0), "robocopy sqlcmd java", "backup customer-db erp", starts=(0, 1, 3)),
)
ROLE_INDEX = {role.name: index for index, role in enumerate(ROLES)}

DOMAIN = "corp.example"
COMMON_PROGRAMS = "chrome outlook teams explorer excel winword onedrive notepad"
COMMON_SERVERS = "intranet wiki files-shared"
COMMON_SITES = "search.example news.example docs.example video.example maps.example cloud-drive.example"
FILE_TYPES = "docx xlsx pdf pptx txt png csv zip"
SENSITIVITY = {
    **dict.fromkeys(("crm", "git", "files-finance", "files-hr", "artifacts"), 3),
    **dict.fromkeys(("erp", "prod-1", "prod-2", "backup", "personnel", "files-board"), 4),
    **dict.fromkeys(("dc-1", "dc-2", "bank", "payroll", "customer-db"), 5),
}
