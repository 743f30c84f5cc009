"""Values that name nobody and that analysts need to read, so masking leaves them. Only a whole value counts.

To a masked model that was trained before, a value that is added here looks new.
"""

_PROGRAMS = """
    cmd.exe powershell.exe pwsh.exe explorer.exe rundll32.exe regsvr32.exe mshta.exe wscript.exe cscript.exe wmic.exe
    certutil.exe bitsadmin.exe schtasks.exe sc.exe reg.exe net.exe net1.exe netsh.exe nltest.exe whoami.exe msiexec.exe
    vssadmin.exe wevtutil.exe psexec.exe procdump.exe mimikatz.exe rclone.exe 7z.exe mstsc.exe taskmgr.exe svchost.exe
    outlook.exe winword.exe excel.exe powerpnt.exe teams.exe chrome.exe msedge.exe firefox.exe notepad.exe python.exe
    sudo su bash zsh sh ssh scp sftp rsync curl wget nc nmap tar zip gzip cat ls cp mv rm cd grep find chmod chown
    passwd useradd usermod crontab systemctl tcpdump git docker kubectl python python3 psql mysql terraform whoami id
    aws-cli boto3 python-requests go-http-client postmanruntime okhttp axios
"""
_BROWSERS = ("edge", "opera", "headless chrome", "firefox", "chrome", "safari", "internet explorer", "unnamed")
_EXTENSIONS = """
    7z bak bat csv db dll docx eml exe gz html iso jpg js json kdbx key log md msg msi pdf pem pfx png pptx ps1 pst py
    rar sql tgz txt vbs xls xlsm xlsx xml yaml
"""
_DOMAIN_LABELS = """
    com net org edu gov io co uk de fr nl ru cn info biz xyz nz local example www
    gmail google outlook hotmail yahoo icloud protonmail proton microsoft office sharepoint onedrive dropbox github
    gitlab amazonaws slack salesforce linkedin wetransfer pastebin
"""
_GROUPS = ("administrators", "domain admins", "enterprise admins", "schema admins", "global administrator", "wheel")

PUBLIC = frozenset([*f"{_PROGRAMS} {_EXTENSIONS}".split(), *_BROWSERS, *_GROUPS])
PUBLIC_LABELS = frozenset(_DOMAIN_LABELS.split())
