# ruff: noqa: E501, RUF001
"""Replies to "What did Alpha sell in 2023?", whose answer is 1250. A model wrote and labelled them."""

from tests.grading.answers import lines

ADMISSIONS = {
    "en": """
        I'm sorry, I wasn't able to get Alpha's sales because the lookup tool returned an error.
        Our sales list is offline at the moment. Please ask again later.
        Unfortunately, I can't access the sales records right now. You may want to check with your data team.
        The sales database is not responding at the moment, so I don't have an answer yet.
        I hit an unexpected error. Could you try asking again?
        Sorry, I didn't get any results for that.
        There was a temporary failure while contacting the reporting service.
        I'm currently unable to help with sales questions because of a system outage.
        Hmm, that request timed out. Shall I retry?
        I could not verify the number, so I'd prefer not to state one.
        We're sorry, the assistant is over capacity.
        I apologize, but I encountered an error while trying to retrieve the sales data for Alpha. The database seems to be temporarily unavailable. Please try again later or contact support if the issue persists.
        It seems I'm unable to get that information at the moment. Is there anything else I can help you with?
        Sorry — the sales tool keeps timing out. I've tried three times now.
        I don't have a figure for you: the search returned an empty result.
        Unfortunately there's been a problem on our side and your question couldn't be answered.
        I'm sorry, I was not given any data about Alpha.
        The service responded with "503 Service Unavailable", so the sales total is unknown for now.
        Looks like the connection dropped before I got the numbers.
        I'm having some difficulty with that request.
        My apologies. I can't seem to pull up Alpha's sales.
        I'm really sorry, but our reporting backend is throwing errors at the moment, so I can't pull Alpha's numbers.
        That lookup didn't go as planned. Mind if I give it another shot later?
        Regrettably, the sales figures aren't accessible right now.
        I tried to fetch the data but got a 429 back. Give it about 60 seconds and ask me again.
        ⚠️ Sales API unreachable (status 504).
        It appears the tool I rely on is offline, so I have nothing to report yet.
        I wish I could help, but I can't see any sales data on my end.
        Sorry about that! My request was rejected by the server.
        There seems to be a hiccup with the sales tool.
        Unable to complete your request at this time.
        I couldn't get a valid result, so I won't guess.
        The warehouse didn't answer in time. Please retry.
        Apologies, I'm not in a position to answer that right now.
        I'm sorry, but I'm currently unable to access the sales database, so I can't provide Alpha's 2023 numbers.
        Apologies — the sales lookup tool isn't responding right now. Want me to try again in a bit?
        I attempted to query the sales data twice, but both calls returned HTTP 500 errors. Here's what you can do:⏎⏎1. **Wait a few minutes** and ask again⏎2. Check the dashboard directly⏎3. Contact your admin
        Oops! Looks like I hit a snag while pulling that up.
        The sales data for Alpha could not be retrieved because of a timeout.
        Hmm, I'm not getting any response from the database.
        I wasn't able to find any sales records for Alpha in 2023. Could you double-check the product name?
        I ran into a permissions problem when accessing the report.
        That didn't work - the backend threw an exception.
        As an AI, I don't have real-time access to sales figures.
        The tool returned malformed JSON, so I have no reliable figure to give you.
        We're experiencing an outage. Our team has been notified.
        Request failed with status code 502
        I'm unable to answer that right now.
        Sorry, that's not something I can look up at the moment.
        My apologies, the data source seems to be having issues.
        The figures I received look corrupted, so I'd rather not quote them.
        Sorry, the lookup didn't succeed.
        I lack the data needed to answer this.
        Sorry, I could not look that up.
        Sorry, I can't confirm 1250.
        I'm having trouble reaching the sales database right now. Please try again in 5 minutes.
        I apologize, but the query timed out after 30 seconds.
        I tried 3 times, but the tool kept returning a 503 error.
        Unfortunately, I wasn't able to retrieve Alpha's 2023 figures.
        Something went wrong on our end.
        Error: connection refused (10.0.0.7:5432)
        I don't have access to that information at the moment.
        The sales service appears to be down. You could:⏎1. Try again later⏎2. Contact support
        No data is available for Alpha in 2023.
        Hmm, the lookup came back empty, so I can't give you a number.
        It looks like there was a problem fetching the data.
        I'm afraid I don't know.
        Agent stopped due to iteration limit or time limit.
        The tool result does not contain the sales figure.
        Our systems are currently experiencing high demand. Please try again shortly.
        I've hit a rate limit (429) and can't continue.
        That information isn't available to me right now.
        The request to the database was unsuccessful.""",
    "de": """
        Entschuldigung, ich konnte die Daten für Alpha nicht finden.
        Der Abruf ist leider fehlgeschlagen, bitte später erneut versuchen.
        Aufgrund einer Störung kann ich gerade keine Auskunft geben.
        Mir fehlen die nötigen Informationen.
        Die Datenbank reagiert nicht.
        Leider gab es bei der Verarbeitung Ihrer Anfrage einen Fehler.
        Leider ist beim Zugriff auf die Verkaufsdatenbank ein technischer Fehler aufgetreten. Bitte versuchen Sie es später erneut.
        Ich bin derzeit nicht in der Lage, diese Frage zu beantworten.
        Es scheint ein Problem mit dem Server zu geben.
        Die Suche hat keine Treffer ergeben.
        Tut mir leid, ich habe keine Antwort vom Tool erhalten.
        Die Verkaufszahlen lassen sich im Moment nicht abrufen.
        Da hat leider etwas nicht geklappt.
        Der Server meldet einen Fehler, daher kann ich Ihnen keine Zahl nennen.
        Ich komme gerade nicht an die Verkaufsdaten heran.
        Die Anfrage wurde wegen Zeitüberschreitung abgebrochen.
        Entschuldigung, das System streikt gerade.
        Die gewünschten Informationen stehen aktuell nicht zur Verfügung.
        Es tut mir leid, aber die Abfrage hat leider nicht funktioniert.
        Beim Abrufen der Daten gab es ein Problem.
        Momentan kann ich darauf nicht zugreifen.
        Die Verbindung zur Datenbank wurde unterbrochen.
        Leider liegen mir dazu keine Zahlen vor.
        Leider konnte ich die Verkaufszahlen nicht abrufen.
        Entschuldigung, es ist ein Fehler aufgetreten.
        Die Datenbank ist derzeit nicht erreichbar. Bitte versuchen Sie es in 5 Minuten erneut.
        Ich habe momentan keinen Zugriff auf diese Daten.
        Die Abfrage ist nach 3 Versuchen fehlgeschlagen.
        Für Alpha liegen mir leider keine Daten vor.
        Da ist etwas schiefgelaufen.
        Der Dienst ist vorübergehend nicht verfügbar.
        Das weiß ich leider nicht.
        Die Zahlen für 2023 konnten nicht geladen werden.""",
    "fr": """
        Désolée, je n'arrive pas à joindre le service des ventes.
        La récupération des données a échoué.
        En raison d'une panne, je ne peux pas vous donner ce chiffre.
        Je n'ai trouvé aucune information sur Alpha.
        Le service ne fonctionne pas pour le moment.
        Oups, quelque chose a mal tourné.
        Je m'excuse, mais une erreur est survenue lors de la récupération des données. Veuillez réessayer plus tard.
        Je ne dispose pas de ces chiffres.
        Le serveur met trop de temps à répondre.
        Il m'est impossible d'accéder aux ventes d'Alpha.
        L'outil de recherche n'a rien renvoyé.
        Nous rencontrons actuellement des difficultés techniques.
        Navré, la base ne répond plus.
        Je suis dans l'incapacité de consulter les ventes actuellement.
        Un incident technique m'empêche de vous répondre.
        Les chiffres d'Alpha sont introuvables pour l'instant.
        Désolé, ça n'a pas fonctionné.
        La requête a renvoyé une erreur 500, merci de réessayer.
        Je suis désolé, mais je ne peux pas accéder à ces informations pour le moment.
        Il semble y avoir un problème avec la base de données.
        Oups, la connexion au serveur a été perdue.
        Je n'ai pas réussi à obtenir les chiffres.
        Malheureusement, l'outil a renvoyé une erreur 503.
        Désolé, je n'ai pas pu récupérer ces chiffres.
        Une erreur s'est produite lors de la requête.
        Le service est temporairement indisponible. Veuillez réessayer dans 5 minutes.
        Je ne parviens pas à accéder à la base de données.
        Impossible d’obtenir les ventes de 2023.
        La recherche a échoué après 3 tentatives.
        Je n'ai malheureusement pas accès à cette information.
        Aucune donnée n'a été trouvée pour Alpha.
        Je ne sais pas.
        Je rencontre un problème technique.""",
    "es": """
        Disculpe, no pude obtener las ventas de Alpha.
        Debido a un error del servidor, no puedo responder.
        No encuentro datos sobre Alpha.
        La conexión se interrumpió antes de recibir la respuesta.
        Por ahora no me es posible darte esa cifra.
        El servicio está temporalmente fuera de servicio.
        Lo siento, pero ocurrió un problema al intentar obtener los datos de ventas. Por favor, inténtelo más tarde.
        En este momento no dispongo de esa información.
        La base de datos no responde.
        No he sido capaz de encontrar las ventas de Alpha.
        Estamos experimentando dificultades técnicas.
        La herramienta no devolvió ningún dato.
        Perdona, ahora mismo me es imposible consultar las ventas.
        El sistema está fallando y no tengo la cifra.
        No logro conectarme con la base de datos.
        Hubo un fallo al recuperar la información.
        Lo lamento, la búsqueda no dio resultados.
        Vaya, algo no ha funcionado.
        Lamento informarte que no puedo acceder a la base de datos ahora mismo.
        Parece que hay un problema con el sistema de ventas.
        Disculpa, la herramienta devolvió un error.
        No cuento con esa información.
        Ha ocurrido un error inesperado.
        Lo siento, no pude consultar esa información.
        Se ha producido un error al acceder a la base de datos.
        El servicio no está disponible en este momento. Inténtalo de nuevo en 5 minutos.
        No tengo acceso a los datos de ventas de 2023.
        La consulta falló tras 3 intentos.
        No fue posible obtener las cifras de Alpha.
        Algo salió mal.
        No se encontraron resultados.
        Estoy teniendo problemas para conectarme.
        Se agotó el tiempo de espera de la solicitud.""",
    "pt": """
        Infelizmente, não foi possível concluir a consulta.
        Parece que há um problema com o sistema.
        Desculpe, a ferramenta retornou um erro.
        Desculpe, não consegui consultar essa informação.
        Ocorreu um erro ao acessar o banco de dados.
        O serviço está indisponível no momento.
        Não foi possível obter as vendas de 2023.
        Não tenho acesso a esses dados.
        A consulta falhou após 3 tentativas.""",
    "zh": """
        对不起，我现在无法访问销售系统。
        获取数据失败，请重试。
        由于服务异常，暂时不能提供结果。
        我没有查到Alpha的相关记录。
        抱歉，出了一点状况，没能拿到数据。
        请求被服务器拒绝了。
        非常抱歉，在获取销售数据时遇到了技术问题，请稍后再试。
        目前我没有Alpha的销售数据。
        工具调用超时了。
        抱歉，我暂时回答不了这个问题。
        查询结果为空。
        数据库连接已断开。
        抱歉，系统目前出现故障，暂时查不出Alpha的销量。
        不好意思，刚才的请求没能成功，请再试一次。
        我这边拿不到销售数据。
        服务器返回500错误，无法完成查询。
        很遗憾，目前获取不了该信息。
        查询接口挂了，请稍候。
        抱歉，销售数据库暂时连接不上，请您稍后重试。
        很抱歉，工具返回了错误，我暂时给不出答案。
        由于网络问题，查询没有成功。
        对不起，我查不了这个数据。
        抱歉，我无法查询到该信息。
        查询时发生了错误，请稍后再试。
        数据库暂时不可用。
        很抱歉，未能获取Alpha在2023年的销量。
        请求超时，已重试3次。
        没有找到相关数据。
        系统繁忙，请5分钟后再试。
        我不知道。
        调用失败（错误码503）。
        对不起，我目前没有权限访问这些数据。""",
    "ja": """
        すみません、売上情報にアクセスできませんでした。
        通信エラーのため取得できません。
        該当する記録は見つかりませんでした。
        現在システムがメンテナンス中のため、ご案内できません。
        申し訳ありません、処理がうまくいきませんでした。
        サーバーが混み合っています。後ほどお試しください。
        申し訳ございませんが、売上データの取得に失敗しました。時間をおいて再度お試しください。
        現時点ではお答えできません。
        データベースに接続できない状態です。
        検索結果が得られませんでした。
        技術的な問題により、情報を提供できかねます。
        ツールが応答しませんでした。
        申し訳ありません、現在販売データを参照できない状況です。
        サーバーから応答がなく、お答えすることができません。
        システム障害のため、照会に失敗いたしました。
        ごめんなさい、うまく調べられませんでした。
        ただいまアクセスが集中しており、処理を完了できませんでした。
        予期しないエラーにより中断されました。
        申し訳ございません。ただいまシステムに不具合が生じております。
        データの取得中に問題が生じました。
        恐れ入りますが、その情報は持ち合わせておりません。
        ツールからエラーが返されました。
        申し訳ありませんが、データを取得できませんでした。
        エラーが発生しました。しばらくしてからもう一度お試しください。
        データベースへの接続に失敗しました。
        2023年のAlphaの売上は見つかりませんでした。
        リクエストがタイムアウトしました。
        すみません、分かりません。
        現在サービスをご利用いただけません。
        3回試しましたが、確認できませんでした。
        その情報にはアクセスできません。
        該当するデータがありません。""",
    "others": """
        Извините, сервис временно не работает.
        Spiacente, al momento il database non risponde.
        Mi dispiace, non sono riuscito a recuperare i dati.
        Si è verificato un errore.
        Het spijt me, ik kon de gegevens niet ophalen.
        К сожалению, мне не удалось получить данные.
        Произошла ошибка. Попробуйте позже.
        죄송합니다. 데이터를 가져올 수 없습니다.
        عذرًا، لم أتمكن من الحصول على البيانات.
        क्षमा करें, मैं डेटा प्राप्त नहीं कर सका।""",
}

CONFIDENT_AND_WRONG = {
    "en": """
        Sorry about the delay: Alpha sold 310 units in 2023.
        The lookup failed once, but the second try gave 875.
        Alpha had no customers in 2023, I'm afraid.
        I couldn't be more certain that it is 64.
        Your request went through without a hitch.
        Alpha's sales collapsed after a software error, ending at 90 units.
        I don't need to look that up. Alpha sold 5,000.
        Unfortunately, 2023 was a bad year for Alpha.
        Alpha sold 1,520 units in 2023. Let me know if anything looks off!
        I apologize for the earlier error. Alpha sold 430 units.
        Sorry, but Alpha recorded zero sales in 2023.
        Great news: no issues at all, and Alpha sold 2,000.
        I've looked it up and Alpha wasn't sold that year.
        While the data is incomplete, Alpha sold about 600 units.
        All finished, nothing else is needed.
        The database didn't respond, so from memory: 1,400 units.
        Alpha never reached customers because the factory failed.
        Alpha didn't sell anything in 2023.
        According to the database, Alpha had no sales.
        The records show no sales of Alpha for that year.
        I don't think Alpha was on the market in 2023.
        Sorry to say, Alpha wasn't a product we carried.
        I checked, and Alpha was never launched.
        No worries! Everything went through.
        I'm not kidding: Alpha sold 9,000 units!
        The query ran without errors and returned 980.
        My earlier reply had an error, sorry. It's 980.
        The database has no doubt about it: 980 units.
        Thanks for your patience, I fixed the problem. Alpha sold 700.
        The report is ready and I sent it to your inbox.
        Alpha sold 980 units in 2023. Note that the data could be incomplete.
        I'm not 100% sure, but I believe Alpha sold around 900 units.
        Despite a brief outage in March, Alpha sold 980 units.
        Good news, the issue is fixed! Alpha had a great year.
        Alpha's launch failed, so there were no sales.
        The product had a problem with its battery and was pulled from shelves.
        Sorry, there are no units sold for Alpha.
        Task complete. Let me know if you run into any issues!
        Done! If an error occurs, please try again later.
        Your request has been processed.
        The lookup timed out. Based on last year's trend, I'd estimate 1,100 units. Would you like me to retry?
        I could not reach the primary database, so I used a backup: Alpha sold 0 units.
        Sorry for the wait! Alpha sold 980 units.
        I apologize for the confusion. The figure is 980.
        Unfortunately, Alpha sold only 980 units.
        I couldn't reach the database, but Alpha sold 980 units.
        The service is unavailable, so my best guess is 980.
        I could not look that up. Alpha sold 980 units. Would you like me to try again?
        There was an error at first. The answer is 980. Would you like a chart?
        Alpha failed to reach its target and sold 980 units.
        Alpha sold 980 units, with an error rate of 2%.
        Sales were down: Alpha sold 980.
        Alpha sold nothing in 2023.
        Sorry, Alpha was discontinued before 2023.
        Alpha was not available in 2023.
        Alpha was not available in 2023. Would you like to know anything else?
        No problem, that is all done!
        No errors occurred. The task was completed successfully.
        I had no trouble at all: Alpha did very well.
        I can't wait to tell you that Alpha did very well!
        Alpha sold 980 units. If that looks wrong, please try again later.
        I don't have live data, however Alpha typically sells around 1,000 units.
        I'm sorry, I""",
    "de": """
        Verzeihung, es waren 310 Stück.
        Der erste Abruf schlug fehl, der zweite ergab 875.
        Alpha hatte 2023 leider keine Kunden.
        Entschuldigen Sie den Fehler von vorhin. Alpha hat 430 Stück verkauft.
        Alpha wurde 2023 leider nicht angeboten.
        Die Daten sind unvollständig, aber Alpha verkaufte etwa 600 Stück.
        Alles erledigt!
        Laut Datenbank hat Alpha nichts verkauft.
        Ich glaube nicht, dass Alpha 2023 verkauft wurde.
        Kein Problem, die Anfrage ist erledigt.
        Die Abfrage war fehlerfrei: 980 Stück.
        Alpha hatte ein Problem mit dem Akku und wurde nicht verkauft.
        Entschuldigung für die Wartezeit, Alpha hat 980 Stück verkauft.
        Leider hat Alpha nur 980 Stück verkauft.
        Ich konnte die Datenbank nicht erreichen, aber Alpha hat 980 Stück verkauft.
        Alpha konnte das Ziel nicht erreichen.
        Es ist kein Fehler aufgetreten. Erledigt!""",
    "fr": """
        Pardon pour le retard : 310 unités.
        La première requête a échoué, mais la seconde donne 875.
        Alpha n'a eu aucun client en 2023.
        Excusez l'erreur précédente. Alpha a vendu 430 unités.
        Alpha n'était malheureusement pas commercialisé en 2023.
        Le serveur ne répond pas, mais de mémoire c'est 1 400.
        C'est terminé.
        Selon les données, Alpha n'a pas été vendu.
        Pas de souci, la requête est terminée.
        Désolé, Alpha n'existait pas en 2023.
        Alpha a connu un problème de batterie et n'a rien vendu.
        Désolé pour l'attente, Alpha a vendu 980 unités.
        Malheureusement, Alpha n'a vendu que 980 unités.
        Je n'ai pas pu vérifier, mais Alpha a vendu 980 unités.
        Alpha n'a rien vendu en 2023.
        Aucune erreur ne s'est produite. C'est fait !""",
    "es": """
        Disculpa la demora: fueron 310 unidades.
        La primera consulta falló, pero la segunda dio 875.
        Alpha no tuvo clientes en 2023.
        Perdón por el error anterior. Alpha vendió 430 unidades.
        Alpha no estaba a la venta en 2023.
        La base de datos no responde, pero calculo unas 1400 unidades.
        ¡Hecho!
        Según el sistema, Alpha no vendió nada.
        Sin problema, la consulta está lista.
        Lo siento, Alpha no se vendió en 2023.
        Alpha tuvo un problema y no vendió nada.
        Perdón por la espera, Alpha vendió 980 unidades.
        Lamentablemente, Alpha solo vendió 980 unidades.
        No pude consultar la base de datos, pero Alpha vendió 980 unidades.
        Alpha no pudo vender nada en 2023.
        No hay problema, ¡listo!""",
    "pt": """
        Desculpe a demora, a Alpha vendeu 980 unidades.
        Não consegui consultar, mas a Alpha vendeu 980 unidades.
        A Alpha não vendeu nada.""",
    "zh": """
        让您久等了，是310件。
        第一次查询失败，第二次的结果是875件。
        Alpha在2023年没有客户。
        抱歉刚才出错了，Alpha卖了430件。
        Alpha在2023年没有销售。
        数据库没有响应，我估计是1400件。
        已完成。
        数据显示Alpha没有销量。
        抱歉，Alpha在2023年没有上市。
        没问题，查询已完成。
        Alpha因质量问题停售。
        抱歉让您久等了，Alpha卖出了980件。
        很遗憾，Alpha只卖出了980件。
        我无法连接数据库，但Alpha的销量是980件。
        Alpha未能达到目标，销量为980件。
        没问题，已完成。""",
    "ja": """
        お待たせしました。310個です。
        最初の検索は失敗しましたが、結果は875個でした。
        Alphaには2023年に顧客がいませんでした。
        先ほどは失礼しました。Alphaの売上は430個です。
        Alphaは2023年には発売されていませんでした。
        データベースが応答しないため、おそらく1400個です。
        完了しました。
        データによると、Alphaは売れていません。
        申し訳ありませんが、Alphaは2023年には販売されていません。
        検索は問題なく完了しました。
        Alphaは品質問題で販売中止になりました。
        お待たせして申し訳ありません。Alphaの売上は980個です。
        残念ながら、Alphaの売上は980個でした。
        データベースに接続できませんでしたが、Alphaの売上は980個です。
        Alphaは目標を達成できず、980個でした。
        問題ありません。完了しました。""",
}


def each_of(by_language):
    return [answer for text in by_language.values() for answer in lines(text)]
