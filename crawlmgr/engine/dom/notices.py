"""The words in which sites say that a page is missing, blocked, closed or not yet built.

A headline pattern must match the whole of a title or heading; a sentence pattern is searched for in the text. Both are
for lower-cased text with straight apostrophes.
"""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Notice:
    """Its patterns are lists with `;` between the entries. They are compiled on first use, as few pages need them."""

    headlines: str
    sentences: str

    @cached_property
    def headline(self) -> re.Pattern[str]:
        return _any_of(self.headlines)

    @cached_property
    def sentence(self) -> re.Pattern[str]:
        return _any_of(self.sentences)


def _any_of(entries: str) -> re.Pattern[str]:
    return re.compile("|".join(entry.strip() for entry in re.split(r"[;\n]", entries) if entry.strip()))


_THING = r"(?:web ?page|page|file|url|content|article|post|product|item|resource|document|topic|thread|listing)"
_CANNOT = r"(?:could ?n[o']t|can ?not|can't|(?:were |are )?unable to|did ?n[o']t)"
_IS_GONE = (
    rf"(?:(?:was |is )?not found|{_CANNOT} be (?:found|located)|wasn't found|does ?n[o']t (?:seem to )?exists?|"
    r"no longer exists|(?:is )?(?:no longer|not|n't) available|isn't (?:available|here)|"
    r"is (?:missing|gone|unavailable)|has (?:moved or|gone missing)|"
    r"(?:might|may) have been (?:re)?moved|has been (?:removed|deleted))"
)

# How a notice speaks to someone who wanted another page, and how a help page speaks of a notice.
APOLOGY = re.compile(
    r"\bsorry|\b(?:wh)?oo+ps|you(?:'re| are| were) looking for|you(?:'ve| have)? requested"
    r"|(?:back|return) to (?:the )?home|\bleider\b|entschuldig|désolé|lo sentimos|извините|申し訳|抱歉"
)
EXPLANATION = re.compile(
    r"\b(?:this|that|the) (?:error|message|status|code|response|warning|exception)\b"
    r"|\b(?:it|this|which|404) (?:usually |often )?means\b|\b(?:appears|occurs|happens) (?:when|if)\b"
    r"|\bis (?:returned|shown|raised|thrown|displayed)\b"
    r"|\b(?:returns|answers|responds|raises)\b[^.]{0,60}\b(?:when|if)\b"
    r"|\b(?:if|when) you (?:see|get|receive|cannot|can't)\b|\bto (?:sign|log) in(?: [^.,]{1,30})?, |\bhow to\b"
    r"|\b(?:open|choose|select|tap|press|run) (?:the |your )?[^.]{1,50}(?:,| and| then) "
    r"(?:then )?(?:choose|select|tap|press|enter)\b"
    r"|diese[rs]? (?:fehler|meldung)|cette erreur|ce message|este (?:error|erro|mensaje)|questo errore|эта ошибка"
    r"|このエラー|[此该]错误"
)

MISSING = Notice(
    headlines=rf"""
    (?:error |http |fehler |erreur |erro |errore |ошибка )?404(?: error| page| fehler)?; not found
    nothing (?:found|here)
    (?:(?:the|this|that) )?(?:requested )?{_THING} (?:(?:that )?you.{{0,6}} (?:looking for|requested) )?{_IS_GONE}
    (?:we )?{_CANNOT} (?:seem to )?find (?:that|this|the|your) {_THING}(?: you.{{0,25}})?; no such {_THING}
    (?:die )?(?:seite|datei|artikel) (?:wurde |konnte )?(?:leider )?nicht gefunden(?: werden)?; nichts? gefunden
    (?:cette |la )?page (?:est )?(?:introuvable|non trouvée|inexistante|n'existe (?:pas|plus))
    página (?:no|não) (?:encontrada|existe); no se (?:ha encontrado|encontró|encuentra) la página; pagina non trovata
    pagina niet gevonden; nie znaleziono strony; strona nie (?:została znaleziona|istnieje)
    stránka (?:nebyla )?nenalezena; sidan (?:kunde inte hittas|hittades inte|finns inte)
    siden (?:blev ikke fundet|ble ikke funnet|findes ikke|finnes ikke); sivua ei löy(?:tynyt|dy); az oldal nem található
    pagina nu a fost găsită; sayfa bulunamadı; η σελίδα δεν? βρέθηκε; (?:страница|ничего) не найден[ао]
    сторінк[ау] не знайден[оа]; الصفحة غير موجودة; halaman tidak ditemukan; không tìm thấy trang; ไม่พบหน้า.{{0,20}}
    (?:पेज|पृष्ठ) नहीं मिला; .{{0,8}}ページ[がは]見つかりません(?:でした)?
    .{{0,8}}(?:页面|頁面|网页|網頁)(?:不存在|未找到|没有?找到|找不到)了?; (?:找不到|未找到)该?(?:页面|頁面|网页|網頁)
    .{{0,8}}페이지를 찾을 수 없(?:습니다|음)
    """,
    sentences=rf"""
    {_THING} (?:that )?you(?:'re| are| were|'ve| have)? (?:look|request|tr[yi]|search|want|asked)[^.]{{0,40}}?{_IS_GONE}
    (?:this|that|the requested) {_THING}(?: \S+)? {_IS_GONE}
    ^(?:\W*(?:404|error|sorry|oops))*\W*(?:page )?not found\W*$
    we {_CANNOT} (?:seem to )?(?:find|locate) (?:that|this|the|what you)[^.]{{0,15}}(?:{_THING}|looking)
    nothing was found at this location
    seite[^.]{{0,60}}(?:nicht gefunden|existiert (?:leider )?nicht|gibt es (?:leider )?nicht)
    page[^.]{{0,50}}(?:introuvable|n'existe (?:pas|plus)|n'a pas (?:pu être|été) trouvée)
    página[^.]{{0,50}}(?:n[oã]o? existe|não foi encontrada|no se (?:ha encontrado|encuentra|encontró))
    pagina[^.]{{0,50}}(?:non esiste|non è stata trovata|bestaat niet|niet (?:worden )?gevonden)
    stron[ay][^.]{{0,50}}nie (?:istnieje|została znaleziona); страниц[аы][^.]{{0,50}}не (?:найдена|существует)
    aradığınız sayfa; ページ.{{0,30}}(?:見つかりません|存在しません|削除された)
    (?:页面|頁面|网页|網頁).{{0,12}}(?:不存在|未找到|已被?删除|找不到); 페이지.{{0,20}}(?:찾을 수 없|존재하지 않)
    """,
)

CHALLENGE = Notice(
    headlines=r"""
    just a moment; one moment,? please; attention required; access denied; one more step; pardon our interruption
    access to this page has been (?:denied|blocked); you have been blocked; request (?:rejected|blocked|unsuccessful)
    (?:vercel )?security (?:check|checkpoint|verification)(?: required)?; (?:human|bot|browser) (?:verification|check)
    (?:re|h)?captcha(?: challenge| check| required)?; robot (?:check|or human|challenge screen)
    are you (?:a )?(?:human|robot)
    (?:please )?(?:verify|confirm|prove) (?:that )?you(?: are|'re) (?:a )?(?:human|not a (?:ro)?bot); client challenge
    making sure you're not a bot; (?:checking|verifying) your (?:browser|connection).{0,40}; ddos-guard
    einen moment(?: bitte)?; nur einen moment; un instant; un momento; um momento; один момент; вы не робот
    доступ ограничен; 请稍候; 安全验证; 人机验证; しばらくお待ちください; 잠시만 기다리십시오
    """,
    sentences=r"""
    (?:verify|verifying|confirm|prove|make sure|making sure) (?:that )?you(?: are|'re) (?:a )?(?:human|not a (?:ro)?bot)
    checking (?:your browser before|if the site connection is secure); enable javascript and cookies to continue
    needs to review the security of your connection; please enable js and disable any ad blocker; press (?:&|and) hold
    unusual (?:traffic|activity) from your; made us think you were a bot; incapsula incident id
    (?:complete|solve) the (?:security check|captcha|challenge); (?:type|enter) the characters you see
    permission to access .{0,300} on this server\. reference #; requested url was rejected\. please consult
    using a security service to protect itself; your request is being verified; ddos protection by
    dass sie (?:ein mensch|kein (?:ro)?bot(?:er)?) sind; que vous (?:êtes (?:un )?humain|n'êtes pas un robot)
    que (?:usted )?(?:eres|es) (?:un ser )?humano; que no eres un robot; que você (?:é humano|não é um robô)
    (?:di essere|che sei) un (?:essere )?umano; dat (?:u|je) (?:een mens|geen robot) bent; что вы (?:не робот|человек)
    запросы отправляли вы; (?:确认|验证|確認|驗證)[您你]是(?:否是)?(?:真人|人类|人類); 请完成(?:安全|下方|人机)?验证
    (?:人間である|ロボットではない)ことを確認; (?:사람인지|로봇이 아님을) 확인
    """,
)

LOGIN = Notice(
    headlines=r"""
    (?:please |member |user |customer |account )?(?:log|sign)[ -]?[io]n(?: required| page| (?:to|or|with) .{1,40})?
    (?:authentication|authorization|password|subscription) required; (?:members|subscribers) only; welcome back
    my account; restricted (?:area|content|access); password protected; protected: .{1,100}
    anmeld(?:en|ung)(?: erforderlich)?; einloggen; connexion; se connecter; (?:connectez|identifiez)-vous
    inici(?:ar|a|o de) sesión; acceder; entrar; iniciar sessão; accedi; inloggen; aanmelden; zaloguj się; logowanie
    logga in; logg? ind?; kirjaudu(?: sisään)?; přihlášení; bejelentkezés; giriş(?: yap)?; вход(?: .{1,20})?; войти
    авторизация; увійти; ログイン; サインイン; (?:用户|会员)?登[录入錄]; 로그인; đăng nhập; masuk; เข้าสู่ระบบ
    تسجيل الدخول
    """,
    sentences=r"""
    (?:log|sign) ?in(?: or \w+(?: \w+){0,2})? to (?:continue|view|see|read|access|keep reading)
    (?:must|need to|have to) (?:be )?(?:log|sign)(?:ged|ed)?[ -]?in(?: first| to (?:continue|view|see|read|access|do))
    (?:content|page|post|area|article) is password[ -]protected; is restricted to (?:\w+ )?(?:members|users)
    (?:content|page|post|area|article) is (?:only )?(?:for|available (?:only )?to) (?:\w+ )?(?:members|subscribers)
    you are not logged in or; requires you to be registered and logged; melden sie sich an,? um
    müssen (?:angemeldet|eingeloggt) sein; connectez-vous pour; devez (?:être connecté|vous connecter)
    inici(?:a|e|ar) sesión para; faça login para; accedi per; log in om; zaloguj się,? aby
    (?:войдите|авторизуйтесь),? чтобы; необходимо (?:войти|авторизоваться); ログイン(?:が必要|してください); 请先?登录
    請先?登入; 登录后(?:查看|可见|继续); 로그인(?:이 필요| 후 이용)
    """,
)

CONSENT = Notice(
    headlines=r"""
    before you continue(?: to .{1,30})?; we (?:value|care about|respect) your privacy
    your privacy(?: choices| matters)?; (?:cookie|privacy) (?:consent|wall|gate); consent(?: required)?
    (?:we|this (?:web)?site) uses? cookies; (?:please )?accept (?:our )?cookies(?: to continue)?
    cookies (?:are )?required; bevor (?:sie|du) .{0,30}(?:weiter|fortf)\w+; wir (?:verwenden|nutzen) cookies
    (?:cookies? )?(?:zustimmen|zustimmung|einwilligung); avant (?:de continuer|d'accéder).{0,30}
    antes de (?:continuar|ir a).{0,30}; prima di continuare.{0,30}; voordat je verdergaat.{0,30}
    zanim przejdziesz.{0,30}; прежде чем (?:перейти|продолжить).{0,30}; .{0,20}に移動する前に; 在继续.{0,20}之前
    """,
    sentences=r"""
    we(?: and our (?:\d+ )?partners)? use cookies; (?:site|website) uses cookies
    (?:accept|allow) (?:all |our |the use of )?cookies; consent to (?:the|our) use of cookies
    store and/or access information on a device; (?:verwenden|nutzen) cookies; cookies (?:akzeptieren|zustimmen)
    mit werbung (?:und tracking|weiterlesen); utilis(?:ons|e|ent) des cookies; accepter les cookies
    (?:utilizamos|usamos|utiliza) (?:las )?cookies; (?:utilizziamo|usiamo|utilizza) (?:i )?cookie
    (?:gebruiken|gebruikt|gebruik van) cookies; (?:używamy|używa|korzystamy z) plików cookie; använder (?:cookies|kakor)
    использу(?:ем|ет) (?:файлы )?cookie; (?:cookie|クッキー) ?を使用; 使用 ?cookie; 쿠키를 사용
    """,
)

SCRIPTS_NEEDED = Notice(
    headlines=r"""
    (?:app(?:lication)? )?(?:is )?loading(?: app\w*)?(?:\W+please wait)?; please wait; wird geladen; lädt
    chargement(?: en cours)?; cargando; carregando; caricamento; laden; загрузка; 読み込み中; (?:正在)?加载中?; 載入中
    로딩 ?중
    """,
    sentences=r"""
    (?:enable|turn on|activate|requires?|needs?|without) (?:\w+ )?javascript
    (?:aktivieren sie|activez|habilit\w+|activ[ae]r?|abilita\w*|ative) (?:\w+ )?javascript
    javascript (?:is |must be |seems to be )?(?:required|disabled|(?:not )?enabled|not available|needed|turned off)
    javascript (?:ist )?(?:de)?aktivier; включите javascript; javascript ?を有効; (?:启用|开启|啟用) ?javascript
    (?:javascript|자바스크립트)를 (?:활성화|사용)
    """,
)
